/** How one machine fared in `odctl update`. */
export interface UpdateResult {
  name: string;
  /** `available` comes only from a check. `left-alone` is a development build, or a machine that cannot be updated now. */
  outcome: 'updated' | 'current' | 'available' | 'left-alone' | 'failed';
  /** What it ran before, if that is known. */
  from: string | null;
  /** The channel's. Null if the channel was not asked. */
  version: string | null;
  reason: string | null;
}
