import { findDialog } from '../../terminal/dialog.ts';
import { findInputBox, type InputBox, lastLines, type Screen } from '../../terminal/screen.ts';
import type { InputView, RunningEngine, ScreenView } from '../engine.ts';
import { processStatus } from './home.ts';

/** Claude's dialogs scroll with the conversation. This label then covers the last line of the screen. */
const WAITING_LABEL = 'Waiting for your answer (ctrl+end) ↓';

export function hidesDialog(screen: Screen): boolean {
  return lastLines(screen, 1).includes(WAITING_LABEL);
}

export function readScreen(screen: Screen, running: RunningEngine): ScreenView {
  if (hidesDialog(screen)) return { kind: 'scrolled' };
  const box = findInputBox(screen);
  if (box) {
    const effort = /^\s*\S (\w+) · \/effort$/.exec(box.lineAbove)?.[1];
    return {
      kind: 'input',
      draft: box.draft,
      activity: activity(screen, box, running),
      settings: effort ? { effort } : {},
    };
  }
  const dialog = findDialog(screen, /^[─▔]{10}/);
  if (!dialog)
    return { kind: screen.lines.some((line) => line.startsWith('Claude Code is suspended')) ? 'suspended' : 'unknown' };
  if (/^Ask\b/.test(dialog.text)) return { kind: 'dialog', role: 'choice', dialog };
  const asksLeave = /^Do you want to (?!use this API key)/m.test(dialog.text);
  return { kind: 'dialog', role: asksLeave ? 'permission' : 'other', dialog };
}

/** Esc before the first output leaves no record and fires no hook: this is the only sign that the turn is over. */
function activity(screen: Screen, box: InputBox, running: RunningEngine): InputView['activity'] {
  const status = processStatus(running);
  if (status === 'idle') return 'idle';
  if (status === 'shell') return 'shells-only';
  // The status is `busy` while sub-agents run too, and then the footer offers no interrupt.
  if (box.footer.some((line) => line.includes('esc to int'))) return 'busy';
  // The hint is only a fallback, since a draft or a narrow pane can hide it.
  return status === undefined && !screen.lines.some((line) => line.includes('esc to int'))
    ? 'between-turns'
    : undefined;
}
