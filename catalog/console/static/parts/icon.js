import { html } from '../vendor/view.js';

/** @type {Record<string, string>} */
const strokes = {
  pipelines: 'M2 3h5v5H2zM13 3h5v5h-5zM13 12h5v5h-5zM7 5.5h6M10 5.5v9h3',
  dashboards: 'M3 17V10M8 17V3M13 17V7M18 17v-5',
  catalog: 'M3 5c0-3 14-3 14 0s-14 3-14 0v10c0 3 14 3 14 0V5M3 10c0 3 14 3 14 0',
  sql: 'M3 5l5 5-5 5M10 15h7',
  ask: 'M3 4h14v10H9l-4 3v-3H3zM7 9h6',
  mail: 'M2.5 4.5h15v11h-15zM3 5l7 6 7-6',
  people: 'M10 3a3.2 3.2 0 1 0 .01 0zM3.5 17c1-6 12-6 13 0',
  audit: 'M10 2.5l6.5 2.5v5c0 4-3 6.3-6.5 7.5C6.5 16.3 3.5 14 3.5 10V5zM7.5 10l2 2 3.3-4',
};

/** @param {{name: string}} props */
export const Icon = ({ name }) => html`<svg class="icon" viewBox="0 0 20 20" aria-hidden="true"><path d=${strokes[name]} /></svg>`;
