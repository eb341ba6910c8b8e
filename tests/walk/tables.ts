import type { Agent } from '../rig/agents.ts';
import { CLAUDE } from './claude.ts';
import { CODEX } from './codex.ts';
import type { Table } from './step.ts';

export const TABLES: Record<Agent, Table> = { claude: CLAUDE, codex: CODEX };
