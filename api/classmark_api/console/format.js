// Numbers, times and durations in words.

const UNITS = { day: 86400, hour: 3600, minute: 60, second: 1 };

export const number = (value) => value.toLocaleString("en");

export const count = (value, one, many = `${one}s`) => `${number(value)} ${value === 1 ? one : many}`;

export const percent = (share, digits = 0) => `${(100 * share).toFixed(digits)}%`;

export const sum = (values) => values.reduce((total, value) => total + value, 0);

export const lines = (text) =>
  text
    .split("\n")
    .map((line) => line.trim())
    .filter(Boolean);

export function duration(seconds) {
  const [unit, size] = Object.entries(UNITS).find(([, length]) => seconds >= length) ?? ["second", 1];
  return count(Math.round(seconds / size), unit);
}

export const secondsSince = (time) => Math.max(0, (Date.now() - new Date(time)) / 1000);

/** Say how long ago something was or, after a month, on which day. */
export function ago(time) {
  const seconds = secondsSince(time);
  if (seconds > 31 * UNITS.day)
    return `on ${new Date(time).toLocaleDateString("en", { dateStyle: "medium" })}`;
  return seconds < 60 ? "just now" : `${duration(seconds)} ago`;
}
