/** Below this, a difference between clocks cannot be told from a slow answer. */
const TOLERANCE_MS = 2000;

export function now(): string {
  return new Date().toISOString();
}

/**
 * What to add to another machine's times to get ours, given the time that it has just told us. It keeps the offset that
 * was in use while that is about right, so that times do not change with every answer.
 */
export function clockOffset(machineTime: string, inUseMs = 0): number {
  const measuredMs = Date.now() - Date.parse(machineTime);
  return [0, inUseMs].find((offsetMs) => Math.abs(measuredMs - offsetMs) < TOLERANCE_MS) ?? measuredMs;
}

/** The time `offsetMs` later. What is no time is left as it is. */
export function shift(time: string, offsetMs: number): string {
  return offsetMs === 0 ? time : (new Date(Date.parse(time) + offsetMs).toJSON() ?? time);
}
