import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import type { Deck } from './deck.ts';

/** The files of a new certificate for a host name. */
export function selfSigned(deck: Deck, name: string): { cert: string; key: string } {
  const [cert, key] = [join(deck.folder, `${name}.crt`), join(deck.folder, `${name}.key`)];
  const kind = ['-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:P-256', '-nodes'];
  const subject = ['-subj', `/CN=${name}`, '-addext', `subjectAltName=DNS:${name}`];
  execFileSync('openssl', ['req', '-x509', ...kind, ...subject, '-out', cert, '-keyout', key], { stdio: 'pipe' });
  return { cert, key };
}
