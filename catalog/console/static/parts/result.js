import { open } from '../api.js';
import { counted, isTemporal } from '../format.js';
import { useAction } from '../hooks.js';
import { html, useState } from '../vendor/view.js';
import { Chart, seriesOf } from './chart.js';
import { Problem } from './feedback.js';
import { ResultTable } from './table.js';

/** The rows that some SQL gave: as a table, a chart or a file. @param {{sql: string, result: Result, note?: string}} props */
export function ResultView({ sql, result, note }) {
  const [type, setType] = useState('table');
  const download = useAction();
  const types = seriesOf(result).length ? ['table', 'bar', 'line', 'pie'] : [];
  const horizontal = type === 'bar' && !isTemporal(result.columns[0]) && result.rows.length <= 20 && result.rows.length > 7;
  return html`
    <div class="row spread">
      <p class="muted" role="status">${result.truncated && 'The first '}${counted(result.rows.length, 'row')}${note}</p>
      <div class="row">
        <div class="segments" role="group" aria-label="Show as">
          ${types.map((each) => html`<button aria-pressed=${each === type} onClick=${() => setType(each)}>${each}</button>`)}
        </div>
        <button disabled=${download.busy} onClick=${() => download.run(() => save(sql))}>Download CSV</button>
      </div>
    </div>
    <${Problem} error=${download.error} />
    ${type === 'table'
      ? html`<${ResultTable} result=${result} />`
      : html`<div class="card tall"><${Chart} result=${result} looks=${{ title: 'The result', type, horizontal }} /></div>`}`;
}

/** Runs the statement again, for all its rows. @param {string} sql */
async function save(sql) {
  const response = await open('POST', '/sql/csv', { body: { sql } });
  const file = await response.blob().catch(() => {
    throw new Error('The query failed after its first rows, so nothing was saved. `sluice sql` says why.');
  });
  const href = URL.createObjectURL(file);
  Object.assign(document.createElement('a'), { href, download: 'result.csv' }).click();
  URL.revokeObjectURL(href);
}
