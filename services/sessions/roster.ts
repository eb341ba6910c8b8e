import { randomBytes } from 'node:crypto';
import { homedir } from 'node:os';
import { basename, resolve } from 'node:path';
import { OverdeckError } from '#shared/contract/errors.ts';
import { LIMITS } from '#shared/contract/limits.ts';
import { adoptConversation } from './adopt-conversation.ts';
import { engineNamed } from './engines/index.ts';
import { newActivity } from './ledger.ts';
import { pasteable } from './prompts/text.ts';
import { Resident, type ResidentParts } from './resident.ts';
import { now, Session } from './session.ts';
import type { Registry } from './store/registry.ts';
import type { LaunchOptions } from './store/schema.ts';

export interface StartOptions extends LaunchOptions {
  engine: string;
  name?: string;
  cwd?: string;
  prompt?: string;
  resume?: string;
}

/** All of this machine's sessions. */
export class Roster {
  readonly #residents = new Map<string, Resident>();

  constructor(
    private readonly registry: Registry,
    private readonly parts: ResidentParts,
  ) {
    for (const record of registry.sessions()) this.#add(new Session(record, registry)).adopt();
  }

  all(): Resident[] {
    return [...this.#residents.values()];
  }

  /** By id or by exact name. A prefix is never enough: `api` must not find `api-2`. */
  find(reference: string): Resident {
    const resident = this.#lookUp(reference);
    if (resident) return resident;
    throw new OverdeckError('NOT_FOUND', `there is no session "${reference}". See \`odctl session ls\`.`);
  }

  async start({
    engine: engineName,
    name,
    cwd: askedCwd,
    prompt,
    resume,
    model,
    effort,
    args,
    env,
  }: StartOptions): Promise<Resident> {
    const engine = engineNamed(engineName);
    const firstPrompt = prompt === undefined ? null : pasteable(prompt);
    const adopted = resume ? await adoptConversation(engine, resume, { ...process.env, ...env }) : null;
    const cwd = resolve(homedir(), (askedCwd ?? adopted?.cwd ?? '~').replace(/^~(?=\/|$)/, '.'));
    this.#requireRoomFor(name, resume);

    const createdAt = now();
    const session = new Session(
      {
        id: `s${randomBytes(6).toString('hex')}`,
        name: name ?? this.#freeName(basename(cwd), engine.name),
        engine: engine.name,
        cwd,
        createdAt,
        launch: { model, effort, args, env },
        lifecycle: 'running',
        reason: null,
        state: 'starting',
        stateSince: createdAt,
        run: null,
        binding: adopted?.binding ?? null,
        activity: newActivity(),
        settings: { configured: {}, observed: {} },
      },
      this.registry,
    );
    const launch = this.parts.launcher.plan(session);
    session.ledger.emit('session.started', createdAt, { ...session.identity(), cwd });
    if (firstPrompt !== null) session.prompts.add(firstPrompt, 'first-prompt', createdAt);
    const resident = this.#add(session);
    await resident.start(launch);
    return resident;
  }

  async remove(resident: Resident, signal?: AbortSignal): Promise<void> {
    await resident.remove(signal);
    this.#residents.delete(resident.session.id);
  }

  async close(): Promise<void> {
    await Promise.all(this.all().map((resident) => resident.close()));
  }

  #add(session: Session): Resident {
    const resident = new Resident(session, this.parts);
    this.#residents.set(session.id, resident);
    return resident;
  }

  #lookUp(reference: string): Resident | undefined {
    return this.#residents.get(reference) ?? this.all().find(({ session }) => session.record.name === reference);
  }

  #requireRoomFor(name: string | undefined, conversationId: string | undefined): void {
    if (this.#residents.size >= LIMITS.sessions) {
      throw new OverdeckError(
        'TOO_LARGE',
        `a machine holds at most ${LIMITS.sessions} sessions. Remove some with \`odctl session rm\`.`,
      );
    }
    if (name && this.#lookUp(name)) {
      throw new OverdeckError(
        'CONFLICT',
        `there is already a session named ${name}. Choose another name, or remove that one.`,
      );
    }
    const holder =
      conversationId && this.all().find(({ session }) => session.record.binding?.conversationId === conversationId);
    if (holder) {
      const holderName = holder.session.record.name;
      throw new OverdeckError(
        'CONFLICT',
        `that conversation belongs to ${holderName}. Run \`odctl session resume ${holderName}\`, or remove that session.`,
      );
    }
  }

  #freeName(folder: string, engine: string): string {
    const stem = /\w[\w.-]{0,39}/.exec(folder.replace(/\s+/g, '-'))?.[0] ?? engine;
    for (let count = 1; ; count++) {
      const name = count === 1 ? stem : `${stem}-${count}`;
      if (!this.#lookUp(name)) return name;
    }
  }
}
