/** What a command or key does, and so what Overdeck must make of it. */
export type Effect =
  /** It prints or sets something. The state stays as it was, and a prompt goes in. */
  | 'none'
  /** It puts the model to work. The session is `working` until the model has answered. */
  | 'turn'
  /** It asks something. The session is `waiting`, and a prompt is held until the menu is closed. */
  | 'menu'
  /** It takes the keyboard and asks nothing. The state stays as it was, and Overdeck closes it when it needs the pane. */
  | 'viewer'
  /** It holds something of the user's, such as a draft. The state stays as it was, and a prompt is held with a reason. */
  | 'hold'
  /** The engine ends. The session is `gone`, and a resume continues it. */
  | 'exit'
  /** It ends the turn, or refuses the open permission. */
  | 'stop'
  /** It grants the open permission. */
  | 'approve';

/** A key by its name in tmux, text to type, or something that the screen must show before the next key. */
export type Key = string | RegExp;

/** A screen without the model's reply, as after `/clear`. */
export const NO_REPLY = /^(?!.*Done\.)/s;

export interface Step {
  /** Typed and entered in the pane, or sent as a prompt. */
  command?: string;
  keys?: Key[];
  effect: Effect;
  /** The names in the CLI's lists that this step walks. */
  covers: string[];
  /** Where the session is before the step. By default it is idle after one turn. */
  during?: 'turn' | 'permission' | 'shell' | 'subagent' | 'limit';
  /** How the user closes a menu or gives up a hold. By default, with Esc. */
  leave?: Key[];
  /** `new` has another id and no history, `copy` has another id, and `rewound` lacks the last turn. By default it is the same. */
  conversation?: 'new' | 'copy' | 'rewound';
  /** It leaves a mode on. A permission is then asked and answered in that mode, and the next step gets a new session. */
  lasts?: boolean;
  /** It is also taken just before a stop and a resume, as is by default a step that opens another conversation. */
  resumes?: boolean;
  /** Claude is signed in to a subscription, with a made-up token. */
  signedIn?: boolean;
  /** Further arguments for the engine. */
  args?: string[];
  /** It runs in CI too. */
  quick?: boolean;
  /** The name under which `RECORD=1` saves its screen for the readers' unit tests. */
  fixture?: string;
}

export interface Table {
  steps: Step[];
  /** Listed names that no step walks, by the reason. */
  unwalked: Record<string, string[]>;
}

type Extras = Partial<Omit<Step, 'effect'>>;

export function command(text: string, effect: Effect, extras: Extras = {}): Step {
  return { command: text, effect, covers: text.split(' ').slice(0, 1), ...extras };
}

/** A step for each command in a list that has spaces between them. */
export function commands(names: string, effect: Effect, extras: Extras = {}): Step[] {
  return words(names).map((name) => command(name, effect, extras));
}

/** `covers` has the actions that the keys are bound to, with spaces between them. */
export function press(keys: Key[], effect: Effect, covers = '', extras: Extras = {}): Step {
  return { keys, effect, covers: words(covers), ...extras };
}

export function words(text: string): string[] {
  return text.split(/\s+/).filter(Boolean);
}

export function titleOf({ command, keys = [], during, args }: Step): string {
  const typed = keys.filter((key) => typeof key === 'string');
  return [command, ...typed, during && `during a ${during}`, args && `with ${args.join(' ')}`]
    .filter(Boolean)
    .join(' ');
}
