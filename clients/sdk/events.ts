// For a program that takes events straight from NATS, and needs no client.
export {
  type DeliveredEvent,
  EVENT_DATA,
  type EventData,
  type EventType,
  envelopeSchema,
  liveSubject,
  type OverdeckEvent,
} from '#shared/contract/events.ts';
