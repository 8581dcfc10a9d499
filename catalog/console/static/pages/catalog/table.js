import { query, quoted } from '../../api.js';
import { cellText, number } from '../../format.js';
import { useLoad } from '../../hooks.js';
import { awaited } from '../../parts/feedback.js';
import { Facts, Heading, Tabs } from '../../parts/frame.js';
import { list, QueryTable } from '../../parts/table.js';
import { link } from '../../route.js';
import { html } from '../../vendor/view.js';
import { LineageView } from './lineage.js';
import { Permissions } from './permissions.js';

/** @param {{table: Table, tables: Table[], params: Record<string, string>}} props */
export function TablePage({ table, tables, params }) {
  const name = quoted(table.name);
  const views = {
    columns: () => list(table.columns, [
      ['Name', (column) => column.name],
      ['Type', (column) => html`<code>${column.type}</code>`],
      ['Comment', (column) => column.comment, 'wrap'],
    ], 'It has no columns until its pipeline has run.'),
    sample: () => html`<${QueryTable} sql="SELECT * FROM ${name} LIMIT 100" empty="No rows yet." />`,
    history: table.owned && table.type !== 'view' && (() => html`<${QueryTable} sql="DESCRIBE HISTORY ${name}" empty="Nothing has been written yet." />`),
    lineage: () => html`<${LineageView} table=${table} tables=${tables} />`,
    permissions: table.managed && (() => html`<${Permissions} table=${table} />`),
    details: table.owned && (() => html`<${Details} name=${name} />`),
  };
  const plain = /^[a-z_]\w*(\.[a-z_]\w*){2}$/.test(table.name) ? table.name : name;
  return html`
    <${Heading} title=${table.name} note=${[table.type, table.comment].filter(Boolean).join(' · ')}>
      <a class="button" href=${link('sql', '', { sql: `SELECT *\nFROM ${plain}\nLIMIT 100` })}>Query</a>
    <//>
    <${Tabs} param="tab" params=${params} views=${views} />`;
}

/** @param {{name: string}} props */
function Details({ name }) {
  const loaded = useLoad((signal) => query(`DESCRIBE DETAIL ${name}`, [], signal), []);
  return awaited(loaded, ({ columns, rows: [row] }) => {
    const detail = Object.fromEntries(columns.map((column, i) => [column.name, row[i] === null ? '' : cellText(row[i])]));
    const facts = {
      Owner: detail.owner,
      Pipeline: detail.pipeline && html`<a href=${link('pipelines', detail.pipeline, { node: detail.name })}>${detail.pipeline}</a>`,
      Rows: detail.num_rows && number(detail.num_rows),
      Version: detail.version,
      'Row filter': detail.row_filter,
      Masks: detail.column_masks,
      'Delta folder': detail.location && html`<code>${detail.location}</code>`,
      Definition: detail.view_definition && html`<code>${detail.view_definition}</code>`,
    };
    return html`<div class="card"><${Facts} of=${facts} /></div>`;
  });
}
