import { quoted } from '../../api.js';
import { moment, number } from '../../format.js';
import { Badge, Empty } from '../../parts/feedback.js';
import { Facts, Tabs } from '../../parts/frame.js';
import { list, QueryTable } from '../../parts/table.js';
import { link } from '../../route.js';
import { html } from '../../vendor/view.js';
import { FullRefresh } from './controls.js';
import { total } from './progress.js';
import { Failure, Source } from './source.js';

/**
 * @param {{pipeline: Pipeline, graph: Graph, node: GraphNode, progress: import('./progress.js').Progress,
 *   params: Record<string, string>, reload: () => void}} props
 */
export function Detail({ pipeline, graph, node, progress, params, reload }) {
  const stored = node.kind === 'streaming table' || node.kind === 'materialized view';
  const readable = !node.private && (stored || node.kind === 'view' || node.kind === 'outside table');
  const idle = !pipeline.latest || !!pipeline.latest.finished_at;
  const views = {
    progress: node.kind !== 'source' && node.kind !== 'outside table' && node.kind !== 'task' && (() => html`<${Figures} progress=${progress} />`),
    sql: node.places && (() => html`${filesOf(node).map((place) => html`<${Source} graph=${graph} place=${place} />`)}`),
    sample: readable && (() => html`<${QueryTable} sql="SELECT * FROM ${quoted(node.id)} LIMIT 50" empty="No rows yet." />`),
    quarantine: readable && stored && graph.owned && (() => html`
      <${QueryTable} sql="SELECT * FROM quarantine($1) ORDER BY quarantined_at DESC LIMIT 100" parameters=${[node.id]} empty="No row is in quarantine." />`),
  };
  return html`
    <section class="card stack" aria-label=${node.label}>
      <div class="row spread">
        <div>
          <h2>${node.kind === 'for each' ? node.label : node.id} ${progress.state && html`<${Badge} state=${progress.state} />`}</h2>
          <p class="muted">${[node.kind, node.comment].filter(Boolean).join(' · ')}</p>
        </div>
        <div class="row">
          ${node.kind === 'task' && html`<a class="button" href=${link('pipelines', node.label)}>Open pipeline</a>`}
          ${readable && html`<a class="button" href=${link('catalog', node.id)}>Open in catalog</a>`}
          ${stored && graph.owned && idle && html`<${FullRefresh} pipeline=${pipeline} table=${node.id} done=${reload} />`}
        </div>
      </div>
      ${progress.flows.map(({ state, message }) => message && message !== pipeline.latest?.error && (state === 'failed' || state === 'retrying'
        ? html`<${Failure} message=${message} graph=${graph} />` : html`<p class="notice">${message}</p>`))}
      ${Object.values(views).some(Boolean) && html`<${Tabs} param="view" params=${params} views=${views} />`}
    </section>`;
}

/** The first place in each file that defines the node. @param {GraphNode} node */
const filesOf = ({ places = [] }) => places.filter((place, n) => places.findIndex(({ file }) => file === place.file) === n);

/** @param {{progress: import('./progress.js').Progress}} props */
function Figures({ progress: { flows, rows, rate, expectations } }) {
  if (flows.length === 0) return html`<${Empty}>The latest run has not reached it.<//>`;
  const timed = flows.find((flow) => flow.watermark);
  const facts = {
    Rows: rows !== undefined && number(rows),
    'Read in this run': number(total(flows, 'rows_read')),
    Written: number(total(flows, 'rows_written')),
    Rate: rate > 0 && `${number(rate, 1)} rows/s`,
    Quarantined: number(total(flows, 'rows_quarantined')),
    Late: timed && number(total(flows, 'rows_late')),
    Lag: flows.map((flow) => flow.lag).filter(Boolean).join(', '),
    Watermark: timed?.watermark && moment(timed.watermark),
    'Held back by': timed?.held_by,
  };
  return html`
    <${Facts} of=${facts} />
    ${expectations.length > 0 && list(expectations.map((each, id) => ({ ...each, id })), [
      ['Expectation', (each) => each.name],
      ['On violation', (each) => each.action],
      ['Passed', (each) => number(each.passed_records), 'number'],
      ['Failed', (each) => html`<span class=${each.failed_records ? 'warn' : 'muted'}>${number(each.failed_records)}</span>`, 'number'],
      ['Pass rate', passRate, 'number'],
    ], null)}`;
}

/** Rounds down, so that 100% means all. @param {Expectation} expectation */
function passRate({ passed_records: passed, failed_records: failed }) {
  return passed + failed > 0 && `${number(Math.floor((10000 * passed) / (passed + failed)) / 100)}%`;
}
