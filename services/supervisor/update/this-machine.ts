import { messageOf, OverdeckError } from '#shared/contract/errors.ts';
import type { UpdateResult } from '#shared/contract/updates.ts';
import { openHome, type Settings } from '#shared/home/config.ts';
import type { Home } from '#shared/home/paths.ts';
import { fetchArtifact, fetchManifest } from '#shared/release/channel.ts';
import { pollUntil } from '#shared/time/poll.ts';
import { type Attempt, hasEnded, isSwitching, lastAttempt } from '#shared/update/attempt.ts';
import { isPinned } from '#shared/update/copies.ts';
import { RELEASE_MANIFEST, requireChannel } from '#shared/update/manifest.ts';
import { requireUpgrade, stage } from '#shared/update/stage.ts';
import { isDevelopmentBuild, VERSION } from '#shared/update/this-copy.ts';
import { isReady, listProcesses } from '../status-file.ts';
import { commit, SUCCESSOR_TIMEOUT_MS } from './succession.ts';

export interface UpdateOptions {
  /** Only says whether there is a newer release. */
  check?: boolean;
  /** For the periodic check: it does not wait for the switch, nor try again a release that did not come up. */
  unattended?: boolean;
  /** Why a restart would do harm now, if it would. */
  obstacle(): Promise<string | null>;
  say(step: string): void;
}

/** `odctl update`, as far as this machine goes. */
export async function updateThisMachine(home: Home, options: UpdateOptions): Promise<UpdateResult> {
  const settings = await openHome(home);
  const result: UpdateResult = {
    name: settings.machine.name,
    outcome: 'failed',
    from: VERSION,
    version: null,
    reason: null,
  };
  const found = (version: string): unknown => Object.assign(result, { version });
  const ending = await update(settings, options, found).catch((error: unknown) => ({ reason: messageOf(error) }));
  return { ...result, ...ending };
}

async function update(
  settings: Settings,
  { check, unattended, obstacle, say }: UpdateOptions,
  found: (version: string) => unknown,
): Promise<Partial<UpdateResult>> {
  const { home } = settings;
  if (isDevelopmentBuild()) return { outcome: 'left-alone', reason: 'it is a development build.' };
  if (isPinned()) return { outcome: 'left-alone', reason: 'ODCTL_PINNED is set. Update it as it was installed.' };
  const { content: release, locate } = await fetchManifest(RELEASE_MANIFEST, requireChannel(settings), home);
  found(release.version);
  if (release.version === VERSION) return { outcome: 'current' };
  requireUpgrade(release);
  if (check) return { outcome: 'available' };

  const earlier = lastAttempt(home);
  if (unattended && earlier?.status === 'undone' && earlier.version === release.version)
    return {
      outcome: 'left-alone',
      reason: `${release.version} did not come up before. \`odctl update\` tries again.`,
    };
  const reason = isRunning(home) ? await obstacle() : null;
  if (reason) return { outcome: 'left-alone', reason };

  say(`Fetching ${release.version}`);
  const attempt = await stage(home, release, await fetchArtifact(locate(release), 'the release'), say);
  if (unattended) return { outcome: 'available' };
  if (isRunning(home)) {
    say('Restarting Overdeck. Agents keep running.');
    await awaitSwitch(home, attempt);
  } else commit(home, attempt);
  return { outcome: 'updated' };
}

function isRunning(home: Home): boolean {
  return listProcesses(home).length > 0 || isSwitching(home);
}

/** Returns or throws once Overdeck answers again, in whichever release. */
async function awaitSwitch(home: Home, { version }: Attempt): Promise<void> {
  const ended = await pollUntil(
    () => {
      const attempt = lastAttempt(home);
      return attempt && hasEnded(attempt) && isReady(home) && attempt;
    },
    { timeoutMs: SUCCESSOR_TIMEOUT_MS + 120_000, intervalMs: 200 },
  );
  if (!ended) throw new OverdeckError('TIMEOUT', `the switch to ${version} has not ended. See \`odctl logs\`.`);
  if (ended.status === 'undone')
    throw new OverdeckError('FAILED', `${version} did not come up, so ${VERSION} runs again: ${ended.reason}`);
}
