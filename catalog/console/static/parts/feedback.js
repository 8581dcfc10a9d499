// What a page shows in place of data, or beside it.
import { html } from '../vendor/view.js';

/** @type {Record<string, string>} */
const tones = {
  running: 'live', streaming: 'live', idle: 'live', completed: 'good', allowed: 'good',
  waiting: 'warn', retrying: 'warn', paused: 'warn', uncertain: 'warn', warn: 'warn',
  failed: 'bad', parked: 'bad', refused: 'bad', error: 'bad',
};

/** @param {string} [state] */
export const tone = (state) => tones[state ?? ''] ?? 'plain';

/** @param {{state: string}} props */
export const Badge = ({ state }) => html`<span class="badge ${tone(state)}">${state}</span>`;

/** @param {{error?: {message: string}}} props */
export const Problem = ({ error }) => error && html`<p class="problem" role="alert">${error.message}</p>`;

/** @param {{children: Markup}} props */
export const Empty = ({ children }) => html`<p class="empty">${children}</p>`;

/** @param {{children?: Markup}} props */
export const Busy = ({ children = 'Loading…' }) => html`<p class="empty busy" role="status">${children}</p>`;

/**
 * Shows data once it is there, under the reason if it may be stale.
 * @template T
 * @param {{data?: T, error?: Error}} loaded @param {(data: T) => Markup} show
 */
export function awaited({ data, error }, show) {
  return html`<${Problem} error=${error} />${data !== undefined ? show(data) : !error && html`<${Busy} />`}`;
}
