import { type FSWatcher, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { now } from '#shared/time/clock.ts';
import type { TranscriptFormat } from './engines/engine.ts';
import { Finder } from './finder.ts';
import type { Hook, HookSpool } from './hooks/spool.ts';
import type { Session } from './session.ts';
import type { Binding } from './store/schema.ts';
import type { Screen } from './terminal/screen.ts';
import { DatabaseSource } from './transcript/database-source.ts';
import { FileSource } from './transcript/file-source.ts';
import { newProgress } from './transcript/reader.ts';
import type { Source } from './transcript/source.ts';
import { watchIfPossible } from './transcript/watch.ts';

/** Codex fires its first hook just after it has recorded the start of the turn, which must not count as history. */
const HOOK_LAG_MS = 3000;
const MAX_HELD_HOOKS = 16;

export interface FollowerParts {
  session: Session;
  format: TranscriptFormat;
  spool: HookSpool;
  /** The folder for this session's copies of conversations that are in a database. */
  copies: string;
  /** Called for each hook of this conversation, once the transcript is read up to it. */
  onHook(hook: Hook): void;
  /** Resolves when the events so far are published, or after a while if they cannot be. */
  published(): Promise<unknown>;
  onError(error: unknown): void;
}

/** `path` is the file as the engine or `locate` names it, which may be a database. */
export function newBinding(format: TranscriptFormat, conversationId: string, rest: Partial<Binding> = {}): Binding {
  const binding = { ...newProgress(format), conversationId, path: null, anchor: '', begun: false, ...rest };
  if (!format.database) return binding;
  return { ...binding, path: null, database: { path: binding.path, cursor: format.database.initialCursor() } };
}

/** Follows what an engine leaves on disk, its transcript and its hooks, and moves with it to a new conversation. */
export class Follower {
  #source: Source | null = null;
  readonly #hookWatch: FSWatcher | null;
  readonly #finder: Finder | undefined;
  #backlog: Promise<void> | null = null;
  /** The newest hooks that came during a stall. What they say counts only after the records before them. */
  #heldHooks: Hook[] = [];
  #hasHeardHook = false;
  #closed = false;

  constructor(private readonly parts: FollowerParts) {
    mkdirSync(parts.spool.inbox, { recursive: true, mode: 0o700 });
    parts.spool.clearPause();
    const { discovery } = parts.session.engine;
    this.#finder = discovery && new Finder(parts.session, discovery);
    this.#hookWatch = watchIfPossible(parts.spool.inbox, parts.onError, () => this.catchUp());
  }

  /** A long transcript is still being read, so what the session shows is not yet current. */
  get isBehind(): boolean {
    return this.#backlog !== null;
  }

  /** The engine's database cannot be read, so its silence means nothing. */
  get isStalled(): boolean {
    return this.#source?.isStalled ?? false;
  }

  /** The engine has had a prompt, and its conversation has yet to be found. */
  get isSearching(): boolean {
    return this.#finder?.isSearching ?? false;
  }

  /** Both files wake it when they change. Until then, someone has to ask. */
  get isWatching(): boolean {
    return this.#hookWatch !== null && (this.#source?.isWatching ?? false);
  }

  /** Reads and commits what is new. More than a chunk goes on in the background, between other sessions' work. */
  catchUp(): void {
    if (!this.#readTranscript()) return;
    this.parts.spool.drain((hook) => {
      this.#hasHeardHook = true;
      if (hook === null) this.parts.session.warn('skipped a hook whose input could not be read');
      else this.#handle(hook);
      this.parts.session.commit();
      return this.#readTranscript();
    });
  }

  /** Moves to the conversation that a live pane has open, if the engine leaves that to be found out. */
  discover(pane: { tty: string; screen: Screen }): void {
    const next = this.isBehind ? null : this.#finder?.next(pane);
    if (!next) return;
    const { session, format } = this.parts;
    const { conversationId, historyUntil } = next;
    // Nothing will be read of how the last conversation's background work ends.
    session.ledger.endTasks(now());
    this.#bind(newBinding(format, conversationId, { path: format.locate(conversationId, session.env), historyUntil }));
    session.commit();
    this.catchUp();
  }

  async catchUpFully(): Promise<void> {
    for (this.catchUp(); this.#backlog; ) await this.#backlog;
  }

  close(): void {
    this.#closed = true;
    this.#hookWatch?.close();
    this.#source?.close();
  }

  #handle(hook: Hook): void {
    const { session, format } = this.parts;
    const current = session.record.binding;
    const isOurs = hook.session_id === current?.conversationId;
    if (this.#finder) this.#finder.note(hook);
    else if (hook.hook_event_name === 'SessionStart' && !hook.agent_id) {
      if (isOurs && current.offset === 0) {
        (current.database ?? current).path = hook.transcript_path ?? null;
        this.#bind(current);
      }
      if (!isOurs) {
        const firedAt = new Date(hook.firedAtMs).toISOString();
        const begun = hook.source !== 'startup' && hook.source !== 'clear';
        const historyUntil = begun ? new Date(hook.firedAtMs - HOOK_LAG_MS).toISOString() : null;
        session.apply([{ type: 'turn-end' }], firedAt);
        this.#bind(newBinding(format, hook.session_id, { path: hook.transcript_path ?? null, begun, historyUntil }));
      }
      session.noteSettings('observed', { model: hook.model });
    } else if (!isOurs) return;
    this.#applyFactsOf(hook);
    this.parts.onHook(hook);
  }

  #applyFactsOf(hook: Hook): void {
    const { session, format } = this.parts;
    const { binding } = session.record;
    const firedAt = new Date(hook.firedAtMs).toISOString();
    if (!binding || !format.readHook || (binding.time ?? '') > firedAt) return;
    if (this.isStalled) this.#heldHooks = [...this.#heldHooks, hook].slice(-MAX_HELD_HOOKS);
    else session.apply(format.readHook(hook, binding.memory), firedAt);
  }

  #releaseHooks(): void {
    if (this.isStalled || this.#heldHooks.length === 0) return;
    for (const hook of this.#heldHooks.splice(0)) this.#applyFactsOf(hook);
    this.parts.session.commit();
  }

  #bind(binding: Binding): void {
    this.parts.session.record.binding = binding;
    this.#source?.close();
    this.#source = null;
    this.#heldHooks = [];
  }

  /** True if the transcript is read to its end. */
  #readTranscript(): boolean {
    if (this.#closed || this.#backlog) return false;
    if (this.#readChunk()) {
      this.#releaseHooks();
      return true;
    }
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
    const { binding, run } = this.parts.session.record;
    if (!binding) return true;
    // A database's only reader locks it while it recovers the log, and OpenCode exits if it meets a lock as it starts.
    if (binding.database && !run?.ready && !this.#hasHeardHook) return true;
    this.#source ??= this.#sourceOf(binding);
    return this.#source.read();
  }

  #sourceOf(binding: Binding): Source {
    const { session, format, copies, onError } = this.parts;
    const parts = { session, format, binding, onError, wake: () => void this.#readTranscript() };
    if (!format.database || !binding.database) return new FileSource(parts);
    const copy = join(copies, `${binding.conversationId}.jsonl`);
    return new DatabaseSource({ ...parts, database: format.database, position: binding.database, copy });
  }
}
