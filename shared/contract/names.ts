import { z } from 'zod';

export const NAME_RULE = 'use up to 64 letters, digits, dots, dashes or underscores';

/** Of a host, a peer or a provider. */
export const NAME = /^\w[\w.-]{0,63}$/;

export const nameSchema = z.string().regex(NAME, NAME_RULE);

/** Of a token or of the hub, which may also begin with a dot or a dash. */
export const looseNameSchema = z.string().regex(/^[\w.-]{1,64}$/, NAME_RULE);
