import { type FSWatcher, mkdirSync, watch } from 'node:fs';
import { hasErrno } from '#shared/contract/errors.ts';
import type { TranscriptFormat } from './engines/engine.ts';
import type { Hook, HookSpool } from './hooks/spool.ts';
import type { Session } from './session.ts';
import type { Binding } from './store/schema.ts';
import { newProgress, TranscriptReader } from './transcript/reader.ts';
import { FileTail } from './transcript/tail.ts';

/** Codex fires its first hook just after it has recorded the start of the turn, which must not count as history. */
const HOOK_LAG_MS = 3000;

export interface FollowerParts {
  session: Session;
  format: TranscriptFormat;
  spool: HookSpool;
  /** Called for each hook of this conversation, once the transcript is read up to it. */
  onHook(hook: Hook): void;
  /** Resolves when the events so far are published, or after a while if they cannot be. */
  published(): Promise<unknown>;
  onError(error: unknown): void;
}

export function newBinding(format: TranscriptFormat, conversationId: string, rest: Partial<Binding> = {}): Binding {
  return { ...newProgress(format), conversationId, path: null, anchor: '', begun: false, ...rest };
}

/** Follows what an engine leaves on disk, its transcript and its hooks, and moves with it to a new conversation. */
export class Follower {
  #tail: FileTail | null = null;
  #transcriptWatch: FSWatcher | null = null;
  readonly #hookWatch: FSWatcher | null;
  #backlog: Promise<void> | null = null;
  #closed = false;

  constructor(private readonly parts: FollowerParts) {
    mkdirSync(parts.spool.inbox, { recursive: true, mode: 0o700 });
    parts.spool.clearPause();
    this.#hookWatch = this.#watch(parts.spool.inbox, () => this.catchUp());
  }

  /** A long transcript is still being read, so what the session shows is not yet current. */
  get isBehind(): boolean {
    return this.#backlog !== null;
  }

  /** Both files wake it when they change. Until then, someone has to ask. */
  get isWatching(): boolean {
    return this.#hookWatch !== null && this.#transcriptWatch !== null;
  }

  /** Reads and commits what is new. More than a chunk goes on in the background, between other sessions' work. */
  catchUp(): void {
    if (!this.#readTranscript()) return;
    this.parts.spool.drain((hook) => {
      if (hook === null) this.parts.session.warn('skipped a hook whose input could not be read');
      else this.#handle(hook);
      this.parts.session.commit();
      return this.#readTranscript();
    });
  }

  async catchUpFully(): Promise<void> {
    for (this.catchUp(); this.#backlog; ) await this.#backlog;
  }

  close(): void {
    this.#closed = true;
    this.#hookWatch?.close();
    this.#transcriptWatch?.close();
  }

  #handle(hook: Hook): void {
    const { session, format } = this.parts;
    const current = session.record.binding;
    const isOurs = hook.session_id === current?.conversationId;
    if (hook.hook_event_name === 'SessionStart' && !hook.agent_id) {
      if (isOurs && current.offset === 0) this.#bind({ ...current, path: hook.transcript_path ?? null });
      if (!isOurs) {
        const firedAt = new Date(hook.firedAtMs).toISOString();
        const begun = hook.source !== 'startup' && hook.source !== 'clear';
        const historyUntil = begun ? new Date(hook.firedAtMs - HOOK_LAG_MS).toISOString() : null;
        session.apply([{ type: 'turn-end' }], firedAt);
        this.#bind(newBinding(format, hook.session_id, { path: hook.transcript_path ?? null, begun, historyUntil }));
      }
      session.noteSettings('observed', { model: hook.model });
    } else if (!isOurs) return;
    this.parts.onHook(hook);
  }

  #bind(binding: Binding): void {
    this.parts.session.record.binding = binding;
    this.#tail = null;
    this.#unwatchTranscript();
  }

  /** True if the transcript is read to its end. */
  #readTranscript(): boolean {
    if (this.#closed || this.#backlog) return false;
    if (this.#readChunk()) return true;
    // Waiting for the bus keeps this session's backlog from filling the outbox ahead of other sessions' events.
    this.#backlog = this.parts
      .published()
      .then(() => new Promise(setImmediate))
      .then(() => {
        this.#backlog = null;
        this.catchUp();
      })
      .catch(this.parts.onError);
    return false;
  }

  #readChunk(): boolean {
    const { session, format } = this.parts;
    const { binding } = session.record;
    if (!binding) return true;
    // Hooks name the file. This finds it when the user's settings turn hooks off.
    if (binding.path === null && session.record.run?.ready)
      binding.path = format.locate(binding.conversationId, session.env);
    if (binding.path === null) return true;

    this.#transcriptWatch ??= this.#watch(binding.path, (change) => {
      if (change === 'rename') this.#unwatchTranscript();
      this.#readTranscript();
    });
    this.#tail ??= new FileTail(binding.path);
    const result = this.#tail.read(binding);
    if (result.status === 'missing') return true;
    if (result.status === 'rewritten') {
      session.warn('the transcript was cut short or replaced; reading it again for records not yet reported');
      Object.assign(binding, { offset: 0, anchor: '', historyUntil: binding.time ?? binding.historyUntil });
      this.#unwatchTranscript();
      session.commit();
      return false;
    }

    const problems: string[] = [];
    const reader = new TranscriptReader(format, binding, {
      facts: (facts, time) => session.apply(facts, time),
      damaged: (problem) => problems.push(problem),
    });
    for (const line of result.lines) reader.read(line);
    binding.anchor = result.anchor;
    if (problems[0])
      session.warn(problems.length > 1 ? `${problems[0]}, and ${problems.length - 1} more` : problems[0]);
    if (result.status === 'end') reader.rest(false);
    if (result.lines.length > 0) session.commit();
    return result.status === 'end';
  }

  /** Null if the path does not exist yet or the system is out of watches. The reconciler's rounds cover both. */
  #watch(path: string, onChange: (change: string) => void): FSWatcher | null {
    const guarded = (change: string): void => {
      try {
        onChange(change);
      } catch (error) {
        this.parts.onError(error);
      }
    };
    try {
      return watch(path, guarded).on('error', this.parts.onError);
    } catch (error) {
      if (!hasErrno(error, 'ENOENT')) this.parts.onError(error);
      return null;
    }
  }

  #unwatchTranscript(): void {
    this.#transcriptWatch?.close();
    this.#transcriptWatch = null;
  }
}
