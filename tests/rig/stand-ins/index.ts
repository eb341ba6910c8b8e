import { devin } from './devin.ts';
import { hermes } from './hermes.ts';
import { muse } from './muse.ts';

export const STAND_INS = { hermes, devin, muse };
export type StandInName = keyof typeof STAND_INS;
