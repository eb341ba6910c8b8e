const MINUTE_MS = 60_000;
const DAY_MINUTES = 24 * 60;
const MONTHS = ['jan', 'feb', 'mar', 'apr', 'may', 'jun', 'jul', 'aug', 'sep', 'oct', 'nov', 'dec'];

const CLOCK_TIME =
  /(?:resets?|try again)(?: at| on)? (?:(?<month>[a-z]{3})[a-z]* (?<day>\d{1,2})(?:st|nd|rd|th)?,? (?:\d{4},? )?(?:at )?)?(?<hour>\d{1,2})(?::(?<minute>\d\d))? ?(?<half>am|pm)(?: \((?<zone>[\w/+-]+)\))?/i;

/**
 * When a usage limit ends, read from the message that announced it at `recordedAt`. Engines give it only
 * as prose: "Try again at 6:23 PM", "resets Jan 3, 9am (Europe/Berlin)", or "limit reached|1767430800".
 * A time with no zone is this machine's, as it was for the engine.
 */
export function resetTime(message: string, recordedAt: string | undefined): string | null {
  const epoch = /\|(\d{10})\b/.exec(message)?.[1];
  if (epoch) return new Date(Number(epoch) * 1000).toISOString();

  const named = CLOCK_TIME.exec(message.replace(/\s+/g, ' '))?.groups;
  const from = Math.floor(Date.parse(recordedAt ?? '') / MINUTE_MS) * MINUTE_MS;
  if (!named || Number.isNaN(from)) return null;
  const minutes =
    ((Number(named.hour) % 12) + (named.half?.toLowerCase() === 'pm' ? 12 : 0)) * 60 + Number(named.minute ?? 0);
  try {
    const clock = wallClock(named.zone);
    const first = from + ((minutes - clock(from).minutes + DAY_MINUTES) % DAY_MINUTES) * MINUTE_MS;
    for (let days = 0; days <= 366; days++) {
      const guess = first + days * DAY_MINUTES * MINUTE_MS;
      // A change to or from summer time in between moves the guess off the wanted reading.
      const driftMinutes = ((clock(guess).minutes - minutes + 1.5 * DAY_MINUTES) % DAY_MINUTES) - DAY_MINUTES / 2;
      const at = guess - driftMinutes * MINUTE_MS;
      const { month, day } = clock(at);
      if (!named.month || (MONTHS[month - 1] === named.month.toLowerCase() && day === Number(named.day))) {
        return new Date(at).toISOString();
      }
    }
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
  }
  return null;
}

function wallClock(timeZone: string | undefined): (at: number) => { month: number; day: number; minutes: number } {
  const numeric = 'numeric';
  const format = new Intl.DateTimeFormat('en-US', {
    timeZone,
    hourCycle: 'h23',
    month: numeric,
    day: numeric,
    hour: numeric,
    minute: numeric,
  });
  return (at) => {
    const parts = format.formatToParts(at);
    const part = (type: string): number => Number(parts.find((candidate) => candidate.type === type)?.value);
    return { month: part('month'), day: part('day'), minutes: part('hour') * 60 + part('minute') };
  };
}
