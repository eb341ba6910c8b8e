import { type ChildProcessByStdio, spawn } from 'node:child_process';
import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Readable, Writable } from 'node:stream';
import { messageOf, OverdeckError } from '#shared/contract/errors.ts';
import { findProgram, programFolders } from '#shared/exec/find-program.ts';
import { run } from '#shared/exec/run.ts';
import { ensurePrivateFolder, writePrivateFile } from '#shared/home/files.ts';
import type { Home } from '#shared/home/paths.ts';

const TIMEOUT_MS = 5000;

export const DEFAULT_SIZE = { cols: 140, rows: 45 };

const CONFIG = `
# The server stays when its last pane is killed, so that this is not taken for the server's death.
set -s exit-empty off
# A pane stays when its program ends, so that we can say why it did.
set -g remain-on-exit on
set -s escape-time 10
set -s focus-events on
set -g default-size ${DEFAULT_SIZE.cols}x${DEFAULT_SIZE.rows}
set -g history-limit 10000
set -g status-left ''
set -g status-right ' C-b d detaches '
set -g status-style fg=colour250,bg=colour236
set -g window-status-current-format ' #W'
# Panes are addressed by their session's name.
unbind '$'
`;

export interface PaneRow {
  sessionName: string;
  paneId: string;
  pid: number;
  dead: boolean;
  /** When the pane last had output, in whole seconds. */
  activeAtMs: number;
}

/** Overdeck's private tmux server. No text of a user's or an agent's reaches its parser unescaped. */
export class Tmux {
  readonly socket: string;
  readonly program: string;
  readonly #configFile: string;
  readonly #env: NodeJS.ProcessEnv;

  constructor(home: Home) {
    const program = findProgram('tmux');
    if (!program) {
      throw new OverdeckError(
        'FAILED',
        `tmux is not in ${programFolders().join(', ')}. Run \`odctl doctor\` for how to install it.`,
      );
    }
    this.program = program;
    this.socket = home.tmuxSocket;
    this.#configFile = join(home.run, 'tmux.conf');
    // A pane's environment comes from its launch script. The server outlives us, and would keep a stale one.
    const { HOME, PATH, XDG_RUNTIME_DIR } = process.env;
    this.#env = { HOME, PATH, XDG_RUNTIME_DIR };
    writePrivateFile(this.#configFile, CONFIG);
  }

  /** Runs commands in one call to the server. */
  run(commands: string[][], input?: string): Promise<string> {
    const args = commands.flatMap((command, index) => (index === 0 ? command : [';', ...command]));
    return run(this.program, [...this.#options(), ...args], { timeoutMs: TIMEOUT_MS, input, env: this.#env, cwd: '/' });
  }

  /** A client in control mode. Without `pause-after`, tmux would stall the agent whenever we fell behind. */
  attachControl(name: string): ChildProcessByStdio<Writable, Readable, null> {
    const attach = ['-N', '-C', 'attach-session', '-E', '-f', 'pause-after=1', '-t', `=${name}`];
    return spawn(this.program, [...this.#options(), ...attach], {
      env: this.#env,
      cwd: '/',
      stdio: ['pipe', 'pipe', 'ignore'],
    });
  }

  /** Every pane, or null if no server answers at the socket. Throws if it could not find out. */
  async listPanes(): Promise<PaneRow[] | null> {
    const format = '#{pane_id} #{pane_pid} #{pane_dead} #{window_activity} #{session_name}';
    try {
      const rows = (await this.run([['list-panes', '-a', '-F', format]])).split('\n').filter(Boolean);
      return rows.map((row) => {
        const [paneId = '', pid, dead, activeAt, ...name] = row.split(' ');
        return {
          sessionName: name.join(' '),
          paneId,
          pid: Number(pid),
          dead: dead === '1',
          activeAtMs: Number(activeAt) * 1000,
        };
      });
    } catch (error) {
      if (/no current target/.test(messageOf(error))) return [];
      if (isServerAbsent(error)) return null;
      throw error;
    }
  }

  /** Runs a shell script in a new session, starting the server if there is none. `title` must be a plain word. */
  async createSession(
    name: string,
    title: string,
    script: string,
    { mouse }: { mouse: boolean },
  ): Promise<{ paneId: string; pid: number; serverPid: number }> {
    ensurePrivateFolder(dirname(this.socket));
    await this.#startOutsideLogin();
    const create = [
      'new-session',
      '-d',
      '-s',
      name,
      '-n',
      title,
      '-P',
      '-F',
      '#{pane_id} #{pane_pid} #{pid}',
      '/bin/sh',
      script,
    ];
    const options = mouse ? [['set-option', '-t', `=${name}:`, 'mouse', 'on']] : [];
    const [paneId = '', pid, serverPid] = (await this.run([create, ...options])).trim().split(' ');
    return { paneId, pid: Number(pid), serverPid: Number(serverPid) };
  }

  async killSession(name: string): Promise<void> {
    await this.run([['kill-session', '-t', `=${name}`]]).catch((error: unknown) => {
      if (!isServerAbsent(error) && !/can't find session|no current target/.test(messageOf(error))) throw error;
    });
  }

  async stopServerIfEmpty(): Promise<void> {
    if ((await this.listPanes())?.length === 0) await this.run([['kill-server']]);
  }

  /** systemd kills what is left in a login's scope at logout, and in a unit at its restart. So the server gets its own. */
  async #startOutsideLogin(): Promise<void> {
    const systemdRun = existsSync('/run/systemd/system') && findProgram('systemd-run');
    if (!systemdRun || (await this.listPanes()) !== null) return;
    const scope = ['--user', '--scope', '--collect', '--quiet'];
    // With no user manager this fails, and `new-session` starts the server in the ordinary way.
    await run(systemdRun, [...scope, this.program, ...this.#options(), 'start-server'], {
      timeoutMs: TIMEOUT_MS,
      env: this.#env,
      cwd: '/',
    }).catch(() => {});
  }

  #options(): string[] {
    return ['-u', '-f', this.#configFile, '-S', this.socket];
  }
}

function isServerAbsent(error: unknown): boolean {
  return /no server running|error connecting to .*\((No such file|Connection refused)/.test(messageOf(error));
}
