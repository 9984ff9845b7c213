// Text for numbers and durations.

export const formatPercent = (fraction) => `${Math.round(100 * fraction)}%`;
export const capitalize = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const getFileName = (path) => path.split("/").at(-1);
export const compareNames = new Intl.Collator("en", { numeric: true }).compare;

export function formatCount(count, singular, plural = `${singular}s`) {
  return `${count.toLocaleString("en")} ${count === 1 ? singular : plural}`;
}

/** Format a position in a recording as M:SS or H:MM:SS. */
export function formatPosition(seconds) {
  const pad = (value) => String(Math.floor(value)).padStart(2, "0");
  const minutes = Math.floor(seconds / 60);
  const prefix = minutes < 60 ? minutes : `${Math.floor(minutes / 60)}:${pad(minutes % 60)}`;
  return `${prefix}:${pad(seconds % 60)}`;
}

/** Format a duration in its two largest units. */
export function formatDuration(seconds) {
  if (seconds < 10) return `${seconds.toFixed(1)} s`;
  const wholeSeconds = Math.round(seconds);
  if (wholeSeconds < 60) return `${wholeSeconds} s`;
  const minutes = Math.floor(wholeSeconds / 60);
  if (minutes < 60) return `${minutes} min ${wholeSeconds % 60} s`;
  const hours = Math.floor(minutes / 60);
  return hours < 24 ? `${hours} h ${minutes % 60} min` : `${Math.floor(hours / 24)} d ${hours % 24} h`;
}
