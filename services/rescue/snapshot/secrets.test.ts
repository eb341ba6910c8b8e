import { expect, test } from 'vitest';
import { hasSecretName } from './secrets.ts';

test('the copies and variants of a secret are secrets, and its templates and namesakes are not', () => {
  const secrets = [
    '.env',
    'api/.ENV',
    '.env~',
    'api/#.env#',
    '.env-local',
    '.env_prod',
    '.envrc.local',
    'prod.env',
    'id_rsa.bak',
  ];
  const others = [
    '.env.example',
    '.env_sample',
    '.environment',
    'src/env.ts',
    'id_rsa.pub',
    '.env/bin/activate',
    'keys.ts',
  ];
  expect([...secrets, ...others].filter(hasSecretName)).toEqual(secrets);
});
