import { findDialog } from '../../terminal/dialog.ts';
import { findInputBox, type Screen } from '../../terminal/screen.ts';
import type { ScreenView } from '../engine.ts';

const PERMISSION_TITLE = /^ {2}(Would you like to|Do you want to)\b/;
const CHOICE_TITLE = /^ {2}Question \d+\/\d+/;

/** Codex draws no frame round a dialog, so one is known to begin only where its title is known. */
const TITLE = new RegExp(`${PERMISSION_TITLE.source}|${CHOICE_TITLE.source}`);

export function readScreen(screen: Screen): ScreenView {
  const box = findInputBox(screen);
  // While it starts, Codex draws an input box with this bare footer. The trust dialog may yet replace it.
  if (box?.footer.join('').trim() === '? for shortcuts') return { kind: 'loading' };
  if (box) {
    const [, model, effort] =
      /^ {2}(\S*\d\S*) (default|none|minimal|low|medium|high|xhigh|max|ultra)\b/.exec(box.footer[0] ?? '') ?? [];
    const settings = model ? { model: model.toLowerCase(), effort: effort === 'default' ? null : effort } : {};
    return { kind: 'input', draft: box.draft, settings };
  }
  const dialog = findDialog(screen, TITLE);
  if (!dialog) return { kind: 'unknown' };
  const title = `  ${dialog.text}`;
  const role = CHOICE_TITLE.test(title) ? 'choice' : PERMISSION_TITLE.test(title) ? 'permission' : 'other';
  return { kind: 'dialog', role, dialog };
}
