// How the soak reads a pane. It knows which words it is waiting for, so it needs far less than Overdeck's readers do.
import type { Agent } from '../rig/agents.ts';

export interface Screen {
  text: string;
  /** What is typed in the input box, or null if there is no box. */
  box: string | null;
  /** The engine shows its spinner. */
  busy: boolean;
  /** The numbered options of the open dialog. Empty if there is none. */
  options: string[];
}

const RULE = /^─{20}/;
const PLACEHOLDER = /^(Ask Codex to do anything|Press up to edit queued messages|Try ".*)$/;
const CLAUDE_SPINNER = /^[·✢✳✶✻✽*] [\p{L}' -]+…/mu;
const CODEX_SPINNER = /^[\u2800-\u28ff]/;

export function readScreen(engine: Agent, lines: string[], title: string): Screen {
  const text = lines.filter((line) => line.trim() !== '').join('\n');
  const top = lines.findLastIndex((line, row) => /^[❯›](\s|$)/.test(line) && RULE.test(lines[row - 1] ?? ''));
  const bottom = lines.findIndex((line, row) => row > top && RULE.test(line));
  // Codex draws a box while it loads, before it takes input. It is ready once its footer names the folder.
  const hasBox = top !== -1 && bottom !== -1 && (engine === 'claude' || /· [~/]/.test(lines[bottom + 1] ?? ''));
  const typed = lines.slice(top, bottom).join('\n').slice(1).trim();
  const cursor = lines.findLastIndex((line) => /^\s*[❯›] 1\. /.test(line));
  const options = cursor === -1 ? [] : lines.slice(cursor).flatMap((line) => /^[\s❯›]*\d\. (.*)/.exec(line)?.[1] ?? []);
  return {
    text,
    box: hasBox ? typed.replace(PLACEHOLDER, '') : null,
    busy:
      engine === 'codex' ? CODEX_SPINNER.test(title) : CLAUDE_SPINNER.test(text) || text.includes('esc to interrupt'),
    options,
  };
}
