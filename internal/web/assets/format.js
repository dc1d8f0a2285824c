const clockFormat = new Intl.DateTimeFormat('en-GB', { timeStyle: 'medium' });
const dateFormat = new Intl.DateTimeFormat('en-GB', { dateStyle: 'medium', timeStyle: 'short' });
const short = new Intl.NumberFormat('en', { maximumSignificantDigits: 3, notation: 'compact' });
const whole = new Intl.NumberFormat('en');

export const clock = (time) => clockFormat.format(new Date(time));

export const date = (time) => dateFormat.format(new Date(time));

export const millis = (time) => '.' + String(new Date(time).getMilliseconds()).padStart(3, '0');

export const amount = (value) => short.format(value < 10 ? Math.round(value * 10) / 10 : value);

export const count = (value) => whole.format(value);

export function duration(seconds) {
  if (seconds < 1) return `${amount(seconds * 1000)} ms`;
  return seconds < 120 ? `${amount(seconds)} s` : `${Math.round(seconds / 60)} min`;
}

export const path = (object) => (object.namespace ? `${object.namespace}/${object.name}` : object.name);
