// Spells values for people.

/** A cell of a result, with every digit. @param {unknown} value */
export const cellText = (value) => (typeof value === 'string' ? value : JSON.stringify(value));

/** @param {unknown} value */
export const cellNumber = (value) => (value === null ? null : Number(cellText(value)));

/** @param {Column} column */
export const isNumeric = (column) => /^(U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|FLOAT|DOUBLE|DECIMAL\(.*\))$/.test(column.type);

/** @param {Column} column */
export const isTemporal = (column) => /^(DATE|TIMESTAMP[A-Z_ ]*)$/.test(column.type);

/** @param {number | string} value A string keeps all its digits. @param {number} [decimals] */
export function number(value, decimals) {
  const format = new Intl.NumberFormat(undefined, { minimumFractionDigits: decimals, maximumFractionDigits: decimals ?? 2 });
  return format.format(/** @type {number} */ (value));
}

export const compact = new Intl.NumberFormat(undefined, { notation: 'compact', maximumSignificantDigits: 3 }).format;

/** @param {number} count @param {string} noun */
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? '' : 's'}`;

/** A moment in the browser's zone, without the date if it is today's. @param {string | number} when */
export function moment(when) {
  const date = new Date(when);
  const today = date.toDateString() === new Date().toDateString();
  return date.toLocaleString(undefined, { dateStyle: today ? undefined : 'medium', timeStyle: 'medium' });
}

/** How long a run took, or has taken so far. @param {Run} run */
export function duration(run) {
  const seconds = Math.max(0, (run.finished_at ? Date.parse(run.finished_at) : Date.now()) - Date.parse(run.started_at)) / 1000;
  if (seconds < 60) return `${number(seconds, 1)} s`;
  return seconds < 7200 ? `${Math.floor(seconds / 60)} min` : `${Math.floor(seconds / 3600)} h`;
}

/** Makes a heading of a name such as mean_amount. @param {string} name */
export const words = (name) => name.charAt(0).toUpperCase() + name.slice(1).replaceAll('_', ' ');
