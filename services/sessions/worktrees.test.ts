import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { makeRepository, sh } from '#tests/rig/repository.ts';
import { scratchFolder } from '#tests/rig/scratch.ts';
import { addWorktree, removeWorktree } from './worktrees.ts';

test("a worktree is not deleted while an agent's own worktree lies in one of its ignored folders", async () => {
  const project = makeRepository(join(scratchFolder(), 'project'), { '.gitignore': '.claude\n' });
  const { worktree } = await addWorktree(project, 'job', scratchFolder());
  sh(worktree.path, 'git worktree add -q .claude/inner; echo work >.claude/inner/notes');
  await expect(removeWorktree(worktree)).rejects.toThrow(`another worktree, ${worktree.path}/.claude/inner`);
  expect(existsSync(join(worktree.path, '.claude/inner/notes'))).toBe(true);
});
