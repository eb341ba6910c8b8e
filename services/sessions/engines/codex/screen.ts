import { type Dialog, findDialog } from '../../terminal/dialog.ts';
import { findInputBox, type InputBox, type Screen } from '../../terminal/screen.ts';
import type { ScreenView } from '../engine.ts';

const PERMISSION_TITLE = /^ {2}(Would you like to|Do you want to)\b/;
const CHOICE_TITLE = /^ {2}Question \d+\/\d+/;

/** Codex draws no frame round a dialog, so one is known to begin only where its title is known. */
const TITLE = new RegExp(`${PERMISSION_TITLE.source}|${CHOICE_TITLE.source}`);

const WORKING = /^[•◦] .*\((\d+[hms] )+• esc to interrupt\)/;

const OVERLAY = { title: /(?<= {2})Replace goal\?(?= {2}|$)/, hint: / {2}enter select · esc back/, cursorColumns: 2 };

/** Esc and Enter then only go back to the bottom, as the footer says. */
export function isScrolled(screen: Screen): boolean {
  return findInputBox(screen)?.footer.some((line) => line.includes('esc latest')) ?? false;
}

export function readScreen(screen: Screen): ScreenView {
  const box = findInputBox(screen);
  // While it starts, Codex draws an input box with this bare footer. The trust dialog may yet replace it.
  if (box?.footer.join('').trim() === '? for shortcuts') return { kind: 'loading' };
  const overlay = box && findOverlay(screen, box);
  if (overlay) return { kind: 'dialog', role: 'other', dialog: overlay };
  if (box) {
    const [, model, effort] =
      /^ {2}(\S*\d\S*) (default|none|minimal|low|medium|high|xhigh|max|ultra)\b/.exec(box.footer[0] ?? '') ?? [];
    const settings = model ? { model: model.toLowerCase(), effort: effort === 'default' ? null : effort } : {};
    return { kind: 'input', draft: box.draft, settings, activity: showsWork(screen, box) ? 'busy' : undefined };
  }
  const dialog = findDialog(screen, TITLE);
  if (!dialog) return { kind: 'unknown' };
  const title = `  ${dialog.text}`;
  const role = CHOICE_TITLE.test(title) ? 'choice' : PERMISSION_TITLE.test(title) ? 'permission' : 'other';
  return { kind: 'dialog', role, dialog };
}

/** A reply can quote the line that shows work. Once its turn has ended, the line that says how long it took follows. */
function showsWork({ lines }: Screen, { footer }: InputBox): boolean {
  if (footer.some((line) => line.includes('esc to interrupt'))) return true;
  const last = lines.findLast((line) => WORKING.test(line) || /^( {2}Worked for |■ )/.test(line));
  return WORKING.test(last ?? '');
}

/**
 * A second `/goal` asks in a box that is centred over the conversation, which shows on both sides. The input box stays and
 * takes no text. It loses its hints, by which the real thing is told from an agent's reply that quotes it.
 */
function findOverlay(screen: Screen, { draft, footer }: InputBox): Dialog | null {
  if (draft !== '' || footer.slice(1).some(Boolean)) return null;
  const top = screen.lines.findLastIndex((line) => OVERLAY.title.test(line));
  const bottom = screen.lines.findLastIndex((line) => OVERLAY.hint.test(line));
  if (top === -1 || bottom < top) return null;
  const margin = screen.lines[top]?.search(OVERLAY.title) ?? 0;
  const width = screen.lines.findLast((line) => line.startsWith('───'))?.length ?? 0;
  const lines = screen.lines
    .slice(top, bottom + 1)
    .map((line) => line.slice(margin - OVERLAY.cursorColumns, width - margin).trimEnd());
  return findDialog({ ...screen, lines }, OVERLAY.title);
}
