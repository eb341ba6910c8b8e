// `odctl transcript` needs the sessions service's reader and no daemon. Only the supervisor may load a service's code.
export { readTranscriptFile } from '#services/sessions/transcript/read-file.ts';
