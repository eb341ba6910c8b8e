export type { GatewayRouter } from '#services/gateway/router.ts';
export type { DeliveredEvent, OverdeckEvent } from '#shared/contract/events.ts';
export type { Answer, PromptView, Question, SessionView } from '#shared/contract/session.ts';
export type { SessionState } from '#shared/contract/states.ts';
export { type Client, type Connection, createClient, toClientError } from './client.ts';
export { localConnection } from './local.ts';
export { eventsOf, waitForPrompt, waitForState, watchEvents } from './waiting.ts';
