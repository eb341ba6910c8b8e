// What each command, mode and key binding of Codex does. Actions have their names from its `/keymap`.
import { command, commands, NO_REPLY, press, type Step, type Table, words } from './step.ts';

const DRAFT = 'half a thought';
const CLEAR = { leave: ['C-c'] };
const VIM = ['/vim', 'Enter', /Vim/];
const SIDE = ['/side', 'Enter', /Ask a follow-up/];
const AGENTS = ['Left', /Command Center/];
const LASTS = { lasts: true };

/** The actions of one group in `/keymap`. */
const of = (group: string, actions: string): string =>
  words(actions)
    .map((action) => `${group}:${action}`)
    .join(' ');

const COMMANDS: Step[] = [
  ...commands('/approve /goal /ide /mcp /ps /pwd /recap /stop /voice', 'none'),
  ...commands('/fast /plan /raw /vim', 'none', LASTS),
  command('/cd src', 'none', { keys: [/directory changed/], conversation: 'copy', ...LASTS }),
  command('/rename a new name', 'none', LASTS),

  ...commands('/copy /warnings', 'viewer'),
  command('/status', 'viewer', { fixture: 'status' }),
  command('/presets', 'viewer', { fixture: 'presets' }),
  command('/agents', 'viewer', { ...LASTS, fixture: 'command-center' }),
  command('/diff', 'viewer', LASTS),
  command('/side', 'viewer', { ...LASTS, resumes: true, fixture: 'side' }),
  command('/side why', 'viewer', { keys: [/│• Done/], resumes: true, quick: true, ...LASTS }),
  command('/mention', 'hold', { leave: ['BSpace'] }),

  ...commands(
    `/config /daemon /delete /experimental /export /feedback /fork /hooks /import /keymap /memories /new /permissions /pets /rc
     /rename /resume /review /skills /statusline /subagents /theme /title /tui /worktree`,
    'menu',
  ),
  command('/archive', 'menu', { quick: true, fixture: 'archive' }),
  command('/model', 'menu', { fixture: 'model' }),

  ...commands('/compact /init', 'turn', LASTS),
  command('/review naming', 'turn', LASTS),
  command('/plan a trip', 'turn', LASTS),

  command('/clear', 'none', { keys: [NO_REPLY], conversation: 'new' }),
  command('/new', 'none', { keys: [/Where should/, 'Enter', NO_REPLY], conversation: 'new' }),
  command('/new', 'none', { keys: [/Where should/, 'Down', 'Enter', NO_REPLY], conversation: 'new', ...LASTS }),
  command('/fork', 'none', { keys: [/Where should/, 'Enter', /forked from/i], conversation: 'copy' }),
  command('/worktree', 'none', { keys: [/Worktrees/, 'Enter', /· \S*worktrees\//], conversation: 'copy', ...LASTS }),
  command('/archive', 'menu', {
    keys: [/Archive this/, 'Down', 'Enter', /Command Center/],
    leave: ['n'],
    resumes: false,
    fixture: 'no-conversation',
    conversation: 'new',
    ...LASTS,
  }),
  command('/delete', 'menu', {
    keys: [/Delete this/, 'Down', 'Enter', /Command Center/],
    leave: ['n'],
    resumes: false,
    conversation: 'new',
    ...LASTS,
  }),
  command('/exit', 'exit'),
  command('/logout', 'exit'),
];

const MODES: Step[] = [
  press(['BTab', /Plan mode \(/], 'none', 'mode:plan', LASTS),
  press(['BTab', 'BTab'], 'none', 'mode:default'),
  press(['!'], 'hold', '', { leave: ['BSpace'] }),
  press(['!', 'echo hello', 'Enter'], 'none'),
  press(['?'], 'none', 'composer:toggle-shortcuts', { fixture: 'shortcuts' }),
  press([], 'none', '', { args: ['--no-alt-screen'], ...LASTS }),
  press(['C-t'], 'viewer', '', { args: ['--no-alt-screen'], fixture: 'pager' }),
  press(
    ['C-t', 'k', 'j', 'PPage', 'NPage', 'C-u', 'C-d', 'Home', 'End', 'm', '/', 'Escape'],
    'viewer',
    of(
      'pager',
      'scroll-up scroll-down page-up page-down half-page-up half-page-down jump-top jump-bottom mark-markdown find',
    ),
    { args: ['--no-alt-screen'] },
  ),
  press(['C-t', 'C-t', 'C-t', 'q'], 'none', of('pager', 'close-transcript close'), { args: ['--no-alt-screen'] }),

  press([...VIM, 'i'], 'none', 'vim-normal:enter-insert', LASTS),
  press([...VIM, 'i', 'Escape'], 'none', '', { ...LASTS, quick: true, fixture: 'vim-normal' }),
  press([...VIM, 'i', 'Escape', 'R'], 'none', 'vim-normal:enter-replace-mode', LASTS),
  press([...VIM, 'i', 'Escape', 'd'], 'none', 'vim-normal:start-delete-operator', LASTS),
  press(
    [...VIM, 'i', 'Escape', 'c', 'i'],
    'none',
    'vim-normal:start-change-operator vim-operator:select-inner-text-object',
    LASTS,
  ),
  press([...VIM, 'i', 'Escape', 'r'], 'none', 'vim-normal:replace-char', LASTS),
  press(
    [...VIM, 'i', DRAFT, 'Escape', ...words('0 w e b $ h l F a f t T a t t g g G x X p P Y . u C-r')],
    'hold',
    of(
      'vim-normal',
      `move-line-start move-word-forward move-word-end move-word-backward move-line-end move-left move-right
      find-backward find-forward till-backward till-forward jump-top jump-bottom delete-char delete-char-backward paste-after
      paste-before yank-line repeat-last-change undo redo`,
    ),
    { ...CLEAR, ...LASTS },
  ),
  press(
    [
      ...VIM,
      'i',
      DRAFT,
      'Escape',
      ...words('a Escape A Escape I Escape o Escape O Escape k j s Escape D C Escape S x'),
    ],
    'hold',
    of(
      'vim-normal',
      `append-after-cursor append-line-end insert-line-start open-line-below open-line-above move-up move-down
      substitute-char delete-to-line-end change-to-line-end substitute-line`,
    ),
    { ...CLEAR, ...LASTS },
  ),
  press(
    [
      ...VIM,
      'i',
      DRAFT,
      'Escape',
      ...words('y y y h y l y k y j y w y b y e y 0 y $ y f a y F a y t a y T a y g g y G y Escape Escape d d'),
    ],
    'none',
    `${of('vim-normal', 'start-yank-operator cancel-operator')} ${of(
      'vim-operator',
      `yank-line motion-left motion-right motion-up
      motion-down motion-word-forward motion-word-backward motion-word-end motion-line-start motion-line-end motion-find-forward
      motion-find-backward motion-till-forward motion-till-backward motion-jump-top motion-jump-bottom cancel delete-line`,
    )}`,
    LASTS,
  ),
  press(
    [...VIM, 'i', DRAFT, 'Escape', ...words('y a w y a W y a ( y a [ y a B y a " y a \' y a ` y a Escape')],
    'hold',
    `vim-operator:select-around-text-object ${of('vim-text-object', 'word big-word parentheses brackets braces double-quote single-quote backtick cancel')}`,
    { ...CLEAR, ...LASTS },
  ),
  press(
    [...VIM, 'i', DRAFT, 'Escape', '/', 'a', 'Enter', 'n', 'N', '?'],
    'hold',
    of('vim-search', 'forward next previous backward'),
    {
      leave: ['Escape', 'C-c'],
      ...LASTS,
    },
  ),
];

const KEYS: Step[] = [
  press(['Escape'], 'none'),
  press(['Escape'], 'stop', 'chat:interrupt-turn', { during: 'turn' }),
  press(['C-c'], 'stop', '', { during: 'turn' }),
  press(['C-d'], 'exit'),
  press(['C-z'], 'none'),
  press(['Escape', 'Escape'], 'viewer', '', { fixture: 'backtrack' }),
  press(['Escape', 'Escape', 'Enter'], 'hold', '', { conversation: 'rewound', ...CLEAR }),
  press(['M-.', 'M-,'], 'none', of('chat', 'increase-reasoning-effort decrease-reasoning-effort'), LASTS),
  press(
    ['C-o', 'F8', 'F9', 'C-]', 'S-Right'],
    'none',
    `global:copy ${of('chat', 'toggle-voice toggle-voice-mute skip-question prompt-stack-back')}`,
  ),
  press(['C-l'], 'none', 'global:clear-terminal'),
  press(['M-r'], 'none', 'global:toggle-raw-output', LASTS),
  press(['C-t'], 'none', 'global:open-transcript', LASTS),
  press(['PPage', 'C-Home'], 'none'),
  press([DRAFT, 'Enter'], 'turn', 'composer:submit'),
  press([DRAFT, 'Tab'], 'none', 'composer:queue', { during: 'turn' }),
  press([DRAFT, 'Tab', 'S-Left', 'C-u'], 'none', 'chat:edit-queued-message', { during: 'turn' }),

  press(['Up'], 'hold', 'editor:move-up', CLEAR),
  press(['C-j'], 'none', 'editor:insert-newline'),
  press(
    [DRAFT, ...words('Left Right Down M-b M-f Home DC M-d End BSpace C-w C-u C-y Left C-k M-z M-Z')],
    'hold',
    `composer:undo composer:redo ${of(
      'editor',
      `move-left move-right move-down move-word-left move-word-right move-line-start
      delete-forward delete-forward-word move-line-end delete-backward delete-backward-word kill-line-start yank kill-line-end`,
    )}`,
    CLEAR,
  ),
  press(['C-g'], 'hold', 'global:open-external-editor', { leave: [/an editor is open/, 'Enter'] }),

  press(['C-r'], 'viewer', 'composer:history-search-previous', { fixture: 'history-search' }),
  press(['C-r', 'walk', 'C-r', 'C-s'], 'viewer', 'composer:history-search-next'),
  press(['F2'], 'viewer'),
  press(['F3'], 'viewer', 'global:find-transcript'),
  press(['F3'], 'viewer', '', { during: 'turn' }),
  press(['F4'], 'none', 'global:focus-activity'),
  press(['C-Space'], 'viewer'),
  press(['C-x'], 'viewer', 'global:leader'),
  press(['C-x', 'p'], 'viewer', 'chat:open-presets'),
  press(['C-x', 'a'], 'viewer', 'global:open-agents', LASTS),
  press(['C-x', 't'], 'viewer', 'global:focus-sidebar-tabs', LASTS),
  press(['/status', 'Enter'], 'viewer', '', { during: 'turn' }),
  press(SIDE, 'viewer', '', { during: 'turn', ...LASTS }),
  press([...SIDE, 'C-_'], 'none', 'global:toggle-side-conversation', LASTS),
  press(
    [...SIDE, ...words('C-x c C-x s C-x h C-x l C-x k C-x j')],
    'viewer',
    of('global', 'focus-main-composer focus-sidebar-content focus-pane-left focus-pane-right sidebar-up sidebar-down'),
    LASTS,
  ),
  press(
    [...SIDE, ...words('C-x , C-x = C-x H C-x L C-x .')],
    'viewer',
    of('global', 'minimize-pane-width equalize-pane-widths move-divider-left move-divider-right maximize-pane-width'),
    LASTS,
  ),
  press([...SIDE, 'C-x', 'r'], 'viewer', 'global:resize-panes', LASTS),
  press([...SIDE, 'C-x', 'z'], 'viewer', 'global:toggle-pane-zoom', { ...LASTS, fixture: 'side-zoomed' }),
  press([...SIDE, 'C-x', '-'], 'none', 'global:hide-pane', LASTS),
  press([...SIDE, 'C-x', 'w'], 'none', 'global:close-sidebar-tab', LASTS),
  press(['M-Right'], 'viewer', '', { during: 'subagent', fixture: 'subagent' }),

  press([...AGENTS, 'J', 'K', 'g'], 'viewer', of('agents', 'next-group previous-group toggle-grouping'), LASTS),
  press([...AGENTS, '/'], 'viewer', 'agents:search', LASTS),
  press([...AGENTS, 'r'], 'viewer', 'agents:rename', LASTS),
  press([...AGENTS, 'h'], 'viewer', 'agents:hide', LASTS),
  press([...AGENTS, 'x'], 'viewer', 'agents:stop', LASTS),
  press([...AGENTS, 'o', /Resume a prev/], 'menu', 'agents:resume', LASTS),
  press([...AGENTS, 'a'], 'menu', 'agents:archive', { ...LASTS, fixture: 'archive-in-center' }),
  press([...AGENTS, 'BSpace'], 'menu', 'agents:delete', LASTS),
  press([...AGENTS, 'n', /focus Command Center/], 'none', 'agents:new-task', { conversation: 'new', ...LASTS }),
  press([...AGENTS, 'w', /focus Command Center/], 'none', 'agents:new-worktree', { conversation: 'new', ...LASTS }),
  press([...AGENTS, 'f', /focus Command Center/], 'none', 'agents:fork', { conversation: 'copy', ...LASTS }),

  press(
    ['/model', 'Enter', ...words('Down Up Right Left NPage PPage End Home')],
    'menu',
    of('list', 'move-down move-up move-right move-left page-down page-up jump-bottom jump-top cancel'),
  ),
  press(['/model', 'Enter', 'Down', 'Enter', 'Enter'], 'none', 'list:accept', LASTS),

  press(['C-a'], 'viewer', 'approval:open-fullscreen', { during: 'permission', fixture: 'pager-over-dialog' }),
  press(['o'], 'none', 'approval:open-thread', { during: 'permission' }),
  press(['a'], 'none', 'approval:approve-for-session', { during: 'permission' }),
  press(['d'], 'none', 'approval:deny', { during: 'permission' }),
  press(['c'], 'none', 'approval:cancel', { during: 'permission' }),
  press(['y'], 'approve', 'approval:approve', { during: 'permission' }),
  press(['p'], 'approve', 'approval:approve-for-prefix', { during: 'permission' }),
  press(['n'], 'stop', 'approval:decline', { during: 'permission' }),
];

export const CODEX: Table = {
  steps: [...COMMANDS, ...MODES, ...KEYS],
  unwalked: {
    'No key is bound to them by default.':
      words(`global:toggle-vim-mode global:toggle-fast-mode chat:previous-permission-mode
      chat:next-permission-mode chat:scroll-up chat:scroll-down editor:kill-whole-line`),
  },
};
