import { get } from '../api.js';
import { moment } from '../format.js';
import { submitted, typed, useLoad } from '../hooks.js';
import { awaited, Badge } from '../parts/feedback.js';
import { Heading } from '../parts/frame.js';
import { list } from '../parts/table.js';
import { linkHere } from '../route.js';
import { html } from '../vendor/view.js';

const pageRows = 100;

/** @param {import('../route.js').Route} props */
export default function Audit({ params: { text = '', only = 'changes', before = '0' } }) {
  /** @type {import('../hooks.js').Loaded<AuditEntry[] | null>} */
  const loaded = useLoad((signal) => get(`/audit?${new URLSearchParams({ text, only, before })}`, signal), [text, only, before]);
  /** @param {Record<string, string>} change */
  const narrow = (change) => location.assign(linkHere({ ...change, before: '' }));
  /** @param {AuditEntry} entry */
  const detail = (entry) => html`${!entry.allowed && html`<div>${entry.reason}</div>`}<code class="clamp" title=${entry.detail}>${entry.detail}</code>`;
  return html`
    <${Heading} title="Audit" note="Decisions and changes, newest first">
      <form onSubmit=${submitted(narrow)}>
        <input class="search" type="search" name="text" defaultValue=${text} aria-label="Search" placeholder="Search user, action or object" />
      </form>
      <select aria-label="Show" value=${only} onChange=${typed((value) => narrow({ only: value }))}>
        <option value="changes">All but reads</option><option value="refusals">Refusals</option><option value="all">Everything</option>
      </select>
    <//>
    ${awaited(loaded, (entries) => html`
      ${list(entries ?? [], [
        ['Time', (entry) => moment(entry.event_time)],
        ['User', (entry) => html`<span title=${entry.origin}>${entry.principal || entry.origin}</span>`],
        ['Action', (entry) => entry.action],
        ['Object', (entry) => html`<span class="clip object" title=${entry.object}>${entry.object}</span>`],
        ['Outcome', (entry) => html`<${Badge} state=${entry.allowed ? 'allowed' : 'refused'} />`],
        ['Detail', detail, 'wrap'],
      ], 'No such records.')}
      ${entries?.length === pageRows && html`<div class="row end"><a class="button" href=${linkHere({ before: String(entries[pageRows - 1].id) })}>Older</a></div>`}`)}`;
}
