// What each command, mode and key binding of Claude Code does. Actions have their names from its keybindings.json.
import { command, commands, NO_REPLY, press, type Step, type Table, words } from './step.ts';

const DRAFT = 'half a thought';
const CLEAR = { leave: ['C-c'] };
const QUIT_EDITOR = { leave: [/an editor is open/, 'Enter'] };
const VIM = { args: ['--settings', '{"editorMode":"vim"}'] };
const CLASSIC = { args: ['--settings', '{"tui":"default"}'] };

const COMMANDS: Step[] = [
  ...commands(
    `/btw /bug /cd /color /context /copy /feedback /fork /ide /list-agents /mcp /output-style /radio /recap /reload-plugins
     /reload-skills /stickers /terminal-setup /tui`,
    'none',
  ),
  ...commands('/diff /focus /plan', 'none', { lasts: true }),
  command('/add-dir ..', 'menu'),
  command('/cd src', 'none', { lasts: true }),
  command('/effort high', 'none', { lasts: true }),
  command('/rename a name that is so long that it leaves almost nothing of the rule '.repeat(2).trim(), 'none', {
    lasts: true,
    fixture: 'named',
  }),
  command('/tui classic', 'none', { lasts: true }),

  ...commands('/goal /mobile /plugin /skills /tasks /usage /workflows', 'viewer'),
  command('/help', 'viewer', { fixture: 'help' }),
  command('/status', 'viewer', { quick: true }),
  command('/btw why', 'viewer'),

  ...commands(
    `/add-dir /auto-mode-setup /autocompact /changelog /effort /export /fast /hooks /login /memory /permissions /powerup
     /resume /rewind /sandbox /scroll-speed /theme`,
    'menu',
  ),
  command('/config', 'menu', { leave: ['Escape', 'Escape'] }),
  command('/model', 'menu', { quick: true, fixture: 'model' }),
  command('/keybindings', 'hold', QUIT_EDITOR),

  ...commands(
    `/batch /claude-api /code-review /compact /dataviz /debug /deep-research /doctor /fewer-permission-prompts /init /insights
     /loop /plugin-authoring /run /run-skill-generator /security-review /simplify /statusline /team-onboarding /update-config
     /verify /workflow-authoring`,
    'turn',
    { lasts: true },
  ),
  command('/fork look around', 'turn', { lasts: true }),
  command('/goal say done', 'turn', { lasts: true }),

  ...commands('/install-slack-app /privacy-settings /rate-limit-options /remote-env /voice', 'none', {
    signedIn: true,
  }),
  ...commands('/autofix-pr /chrome /install-github-app /teleport /upgrade', 'menu', { signedIn: true }),
  command('/schedule', 'turn', { signedIn: true }),
  press(['/rate-limit-options', 'Enter', /Stop and wait for limit/], 'viewer', '', {
    during: 'limit',
    signedIn: true,
    fixture: 'limit-menu',
  }),

  command('/branch', 'none', { keys: [/Branched/], conversation: 'copy' }),
  command('/clear', 'none', { keys: [NO_REPLY], conversation: 'new' }),
  command('/rewind', 'hold', {
    keys: [/Rewind/, 'Up', 'Enter', /Restore conv/, 'Enter'],
    conversation: 'rewound',
    ...CLEAR,
  }),
  command('/exit', 'exit'),
  command('/logout', 'exit'),
];

const MODES: Step[] = [
  press(['BTab', /accept edits on/], 'none', 'chat:cycleMode mode:accept-edits', { lasts: true }),
  press(['BTab', 'BTab', /plan mode on/], 'none', 'mode:plan', { lasts: true }),
  press(['BTab', 'BTab', 'BTab', /auto mode on/, 'BTab', /manual mode on/], 'none', 'mode:auto mode:manual'),
  press(['!'], 'hold', '', { leave: ['BSpace'] }),
  press(['!', 'echo hello', 'Enter'], 'none'),
  press(['?'], 'none', '', { fixture: 'shortcuts' }),
  press(['?', 'Escape'], 'none', 'help:dismiss'),
  press([/INSERT/], 'none', '', { ...VIM, lasts: true }),
  press([/INSERT/, 'Escape'], 'none', '', { ...VIM, lasts: true, fixture: 'vim-normal' }),
  press([/INSERT/, 'Escape', 'd'], 'none', '', VIM),
  press([/INSERT/, 'Escape', 'v'], 'viewer', '', { ...VIM, quick: true, fixture: 'vim-visual' }),
  press([DRAFT, 'Escape'], 'hold', '', { ...VIM, leave: ['d', 'd'] }),
  press([], 'none', '', { ...CLASSIC, lasts: true }),
  press(['C-o'], 'viewer', '', CLASSIC),
  press(['/model', 'Enter'], 'menu', '', CLASSIC),
];

const KEYS: Step[] = [
  press(['Escape'], 'none'),
  press(['Escape'], 'stop', 'chat:cancel', { during: 'turn' }),
  press(['C-c'], 'stop', '', { during: 'turn' }),
  press(['C-c', 'C-c'], 'exit'),
  press(['C-d', 'C-d'], 'exit'),
  press(['C-z'], 'none'),
  press(['Escape', 'Escape'], 'menu'),
  press(['Left', 'Left', /manual mode on/], 'none', '', { resumes: true, quick: true }),
  press(['/bg', 'Enter', /Unknown command/], 'none', '', { resumes: true }),
  press(['Down', 'Down', 'Right', 'Tab', 'Space', 'BSpace'], 'none', 'history:next voice:pushToTalk'),
  press(['C-t'], 'none', 'app:toggleTodos', { lasts: true }),
  press(
    ['C-l', 'C-y', 'C-v', 'C-]', 'M-w'],
    'none',
    'chat:clearInput chat:defaultToNewerModel chat:imagePaste app:openArtifact selection:openLink chat:workflowKeywordToggle',
  ),
  press(['C-x', 'p', 'C-x', 'C-a', 'C-x', 'Tab'], 'none', 'chat:reviewOffer abovePrompt:toggle abovePrompt:focus', {
    lasts: true,
  }),
  press(['C-x'], 'none'),
  press(['PPage', 'NPage', 'C-End', 'C-Home'], 'none', 'scroll:pageUp scroll:pageDown scroll:bottom scroll:top'),
  press(
    ['/diff', 'Enter', 'C-Down', 'C-Up', 'C-x', 'b'],
    'none',
    'app:diffFileListDown app:diffFileListUp app:cycleDiffBase',
    { lasts: true },
  ),
  press([DRAFT, 'Enter'], 'turn', 'chat:submit'),
  press([DRAFT, 'C-x', 'Enter'], 'none', 'chat:queueSubmit', { during: 'turn' }),
  press([DRAFT, 'C-x', 'C-s'], 'turn', 'chat:sendNow'),
  press([DRAFT, 'C-s', 'C-s'], 'hold', 'chat:stash', CLEAR),

  press(['Up'], 'hold', 'history:previous', CLEAR),
  press([DRAFT, 'C-j'], 'hold', 'chat:newline', CLEAR),
  press(['C-j'], 'none'),
  press([DRAFT, 'C-u', 'C-_'], 'hold', 'chat:undo', CLEAR),
  press(
    [DRAFT, 'S-Left', 'S-Right', 'S-Up', 'S-Down', 'S-End', 'S-Home'],
    'hold',
    `selection:extendLeft selection:extendRight selection:extendUp selection:extendDown selection:extendLineEnd
     selection:extendLineStart`,
    { leave: ['End', 'C-u'] },
  ),
  press(['/mod', 'Down', 'Up', 'Tab'], 'hold', 'autocomplete:next autocomplete:previous autocomplete:accept', CLEAR),
  press(['@', 'Escape'], 'hold', 'autocomplete:dismiss', CLEAR),
  press(['C-g'], 'hold', 'chat:externalEditor', QUIT_EDITOR),

  press(['C-o'], 'viewer', 'app:toggleTranscript', { quick: true, fixture: 'transcript' }),
  press(
    ['C-o', 'C-e', 'C-u', 'C-b', 'C-f', 'k', 'j'],
    'viewer',
    `transcript:toggleShowAll scroll:halfPageUp scroll:fullPageUp scroll:fullPageDown scroll:lineUp scroll:lineDown`,
  ),
  press(['C-o', '/', 'walk', 'Enter'], 'viewer'),
  press(['C-o', 'q'], 'none', 'transcript:exit'),
  press(['C-o'], 'viewer', '', { during: 'turn' }),
  press(['/status', 'Enter'], 'viewer', '', { during: 'turn' }),
  press(['/help', 'Enter', 'Right', 'Left'], 'viewer', 'tabs:next tabs:previous'),
  press(
    ['/usage', 'Enter', 'r', 'd', 'w', 't'],
    'viewer',
    'settings:retry settings:periodDay settings:periodWeek settings:sortByTokens',
  ),

  press(['C-r', 'C-r', 'C-s'], 'menu', 'history:search historySearch:next historySearch:cycleScope'),
  press(['C-r', 'Tab'], 'hold', 'historySearch:accept', CLEAR),
  press(['C-r', 'Enter'], 'hold', 'historySearch:execute', CLEAR),
  press(['/theme', 'Enter', 'C-e'], 'menu', 'theme:editCustom'),
  press(
    ['/diff', 'Enter', 'Right', 'Left', 'Down', 'Up', 'Escape'],
    'none',
    'diff:nextSource diff:previousSource diff:nextFile diff:previousFile diff:dismiss',
    CLASSIC,
  ),
  press(['BTab'], 'none', 'confirm:cycleMode', { during: 'permission' }),
  press(['M-o'], 'none', 'chat:fastMode'),
  press(['M-t'], 'none', 'chat:thinkingToggle'),
  press(
    ['M-p', 'Down', 'Up', 'NPage', 'PPage', 'End', 'Home', 'Left', 'Right'],
    'menu',
    `chat:modelPicker select:next select:previous select:pageDown select:pageUp select:last select:first select:cancel
     modelPicker:decreaseEffort modelPicker:increaseEffort`,
  ),
  press(['M-p', 's'], 'none', 'modelPicker:thisSessionOnly', { lasts: true }),
  press(
    ['/effort', 'Enter', 'Right', 'Left', 'Tab', 'Tab', 's'],
    'none',
    `effortSlider:increaseEffort effortSlider:decreaseEffort effortSlider:toggleUltracode effortSlider:thisSessionOnly`,
    { lasts: true },
  ),
  press(['/theme', 'Enter', 'C-t', 'Enter'], 'none', 'theme:toggleSyntaxHighlighting select:accept', { lasts: true }),
  press(['/config', 'Enter', /Auto-compact/, 'Down', '/'], 'menu', 'settings:search', { leave: ['Escape', 'Escape'] }),

  press(['Down', 'Up'], 'none', 'confirm:next confirm:previous', { during: 'permission' }),
  press(['Tab', 'Enter'], 'approve', 'confirm:nextField', { during: 'permission' }),
  press(['Space'], 'none', 'confirm:toggle', { during: 'permission' }),
  press(['C-o'], 'viewer', '', { during: 'permission', fixture: 'transcript-over-dialog' }),
  press(['Enter'], 'approve', 'confirm:yes', { during: 'permission' }),
  press(['Escape'], 'stop', 'confirm:no', { during: 'permission' }),

  press(['C-b'], 'none', 'task:background', { during: 'shell' }),
  press(['C-x', 'C-k', 'C-x', 'C-k'], 'stop', 'chat:killAgents', { during: 'subagent' }),
  press(['Down', 'Down', 'Up', 'Right', 'Left'], 'viewer', 'footer:down footer:up footer:next footer:previous', {
    during: 'subagent',
    fixture: 'agent-list',
  }),
  press(['Down', 'Escape'], 'none', 'footer:clearSelection', { during: 'subagent' }),
  press(['Down', 'Down', 'x'], 'stop', 'footer:close', { during: 'subagent' }),
  press(['Down', 'Down', 'Enter'], 'hold', 'footer:openSelected', {
    leave: ['Up', 'Enter'],
    during: 'subagent',
    fixture: 'subagent',
  }),
];

export const CLAUDE: Table = {
  steps: [...COMMANDS, ...MODES, ...KEYS],
  unwalked: {
    'Overdeck turns the agent view off.': words(`agents:switchView agents:togglePin agents:find agents:rename
      agents:previousGroup agents:nextGroup`),
    'They act in a pane that only a plugin draws.': words(`abovePrompt:next abovePrompt:previous abovePrompt:press
      abovePrompt:leave abovePrompt:highlightNext abovePrompt:highlightPrevious pane:scrollUp pane:scrollDown pane:pageUp
      pane:pageDown pane:top pane:bottom pane:grow pane:shrink pane:close`),
    "They need an account or a verdict from Anthropic's servers.": words(`plugin:toggle plugin:install plugin:favorite
      plugin:cycleMarketplace settings:fixUsage heldMessage:alwaysDeliver permissionPrompt:reportUnwanted
      permissionPrompt:allowBlocked permissionPrompt:allowBlockedOnce permissionPrompt:denyBlocked`),
    'They need an image in the clipboard.': words(
      'attachments:next attachments:previous attachments:remove attachments:exit',
    ),
    'tmux does not pass their keys on.': words('app:toggleBrief chat:clearScreen selection:copy'),
  },
};
