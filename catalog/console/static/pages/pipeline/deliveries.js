import { get, path, post } from '../../api.js';
import { counted, moment, number } from '../../format.js';
import { useLoad } from '../../hooks.js';
import { Confirm } from '../../parts/confirm.js';
import { awaited, Badge } from '../../parts/feedback.js';
import { Facts } from '../../parts/frame.js';
import { list } from '../../parts/table.js';
import { html } from '../../vendor/view.js';

/** @param {{name: string}} props */
export function Deliveries({ name }) {
  const route = path`/pipelines/${name}/deliveries`;
  /** @type {import('../../hooks.js').Loaded<{rows: Record<string, number>, deliveries: Delivery[] | null}>} */
  const loaded = useLoad((signal) => get(route, signal), [], 3000);
  /** @param {string} label @param {number} rows @param {object} choice @param {string} [look] */
  const resend = (label, rows, choice, look) => html`
    <${Confirm} look=${look} label=${label} title="Send ${counted(rows, 'row')} again?" act=${() => post(`${route}/resend`, choice)} done=${loaded.reload}>
      <p>They go out while the pipeline runs. An uncertain one may then arrive twice.</p>
    <//>`;
  /** @param {Delivery} delivery */
  const actions = ({ id, rows, state }) => html`
    ${state !== 'waiting' && resend('Resend', rows, { ids: [id] }, 'quiet')}
    <${Confirm} look="quiet" label="Discard" title="Discard ${counted(rows, 'row')}?" danger act=${() => post(`${route}/discard`, { ids: [id] })} done=${loaded.reload}>
      <p>They will never be sent.</p>
    <//>`;
  return awaited(loaded, ({ rows, deliveries }) => html`
    <div class="row spread">
      <${Facts} of=${{ Waiting: number(rows.waiting), Parked: number(rows.parked), Uncertain: number(rows.uncertain) }} />
      ${rows.parked > 0 && resend('Resend all parked', rows.parked, { state: 'parked' })}
    </div>
    ${list(deliveries ?? [], [
      ['Queued', (delivery) => moment(delivery.queued_at)],
      ['Sink', (delivery) => delivery.sink],
      ['State', (delivery) => html`<${Badge} state=${delivery.state} />`],
      ['Rows', (delivery) => number(delivery.rows), 'number'],
      ['Tries', (delivery) => delivery.attempts, 'number'],
      ['Cause', (delivery) => html`${delivery.cause}<details><summary>First row</summary><code>${JSON.stringify(delivery.row)}</code></details>`, 'wrap'],
      ['', actions, 'actions'],
    ], 'Everything has been sent.')}`);
}
