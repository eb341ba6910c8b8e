import { type OptionSyntax, onlyOptions } from '../arguments.ts';

export const syntax: OptionSyntax = {
  switches:
    `--allow-account-switch --allow-dangerously-skip-permissions --ax-screen-reader --bg --background --bare --brief
    --chrome -c --continue --dangerously-skip-permissions --desktop --disable-slash-commands
    --exclude-dynamic-system-prompt-sections --fork-session --forward-subagent-text -h --help --ide --include-hook-events
    --include-partial-messages --no-chrome --no-session-persistence -p --print --replay-user-messages --restricted
    --safe-mode --strict-mcp-config --tmux --verbose -v --version`.split(/\s+/),
  lists: `--add-dir --allowedTools --allowed-tools --betas --disallowedTools --disallowed-tools --file --mcp-config
    --tools`.split(/\s+/),
};

/** Each run with `--worktree` makes another one. Claude goes back into a conversation's worktree by itself. */
export function laterArguments(args: string[]): string[] {
  return onlyOptions(args, syntax, ['-w', '--worktree', '--tmux']);
}
