import { compact, counted, number } from '../../format.js';
import { Diagram, Label } from '../../parts/diagram.js';
import { Empty, tone } from '../../parts/feedback.js';
import { linkHere } from '../../route.js';
import { html } from '../../vendor/view.js';
import { Detail } from './detail.js';
import { progressOf, total } from './progress.js';

/** @param {{pipeline: Pipeline, graph: Graph, samples: import('./progress.js').Sample[], params: Record<string, string>, reload: () => void}} props */
export function LiveGraph({ pipeline, graph, samples, params, reload }) {
  if (graph.nodes.length === 0) return html`<${Empty}>This pipeline's SQL cannot be planned with its stored settings.<//>`;
  const progress = new Map(graph.nodes.map((node) => [node.id, progressOf(node, pipeline.latest, samples)]));
  const chosen = graph.nodes.find(({ id }) => id === params.node)
    ?? graph.nodes.find(({ id }) => progress.get(id)?.state === 'failed');
  /** @param {GraphNode} node */
  const draw = (node) => html`<${Card} node=${node} progress=${progress.get(node.id)} chosen=${node === chosen} />`;
  /** @param {GraphEdge} edge */
  const look = (edge) => (edge.stream && progress.get(edge.to)?.rate ? 'flowing' : '');
  return html`
    <${Diagram} nodes=${graph.nodes} edges=${graph.edges} height=${72} draw=${draw} look=${look} />
    ${chosen
      ? html`<${Detail} key=${chosen.id} pipeline=${pipeline} graph=${graph} node=${chosen} progress=${progress.get(chosen.id)} params=${params} reload=${reload} />`
      : !pipeline.is_job && html`<p class="muted">Choose a table for its SQL, rows and expectations. A dotted line is a batch read.</p>`}`;
}

/** @param {{node: GraphNode, progress: import('./progress.js').Progress, chosen: boolean}} props */
function Card({ node, progress: { flows, state, rows, rate, expectations }, chosen }) {
  const outside = node.kind === 'source' || node.kind === 'outside table';
  const failures = expectations.reduce((sum, each) => sum + each.failed_records, 0) || total(flows, 'rows_quarantined');
  const size = rows !== undefined ? counted(rows, 'row') : node.kind === 'sink' && flows.length > 0 && `${number(total(flows, 'rows_written'))} this run`;
  const subject = node.kind === 'source' ? node.id.slice(node.label.length + 1, -1).split('/').filter(Boolean).pop() : node.kind;
  return html`
    <a class="node ${outside ? 'outside' : ''}" href=${linkHere({ node: node.id })} aria-current=${chosen ? 'true' : null} title=${node.id}>
      <${Label} text=${node.label} />
      <span class="row spread">
        <span class="clip muted">${size || subject}</span>
        ${rate > 0 && html`<span class="live">+${rate < 10 ? number(rate, 1) : compact(Math.round(rate))}/s</span>`}
      </span>
      ${!outside && html`
        <span class="row spread">
          <span class="state ${tone(state)}">${state ?? 'not run'}</span>
          ${failures > 0 && html`<span class="warn" title="Rows that failed an expectation or could not be read">${compact(failures)} flagged</span>`}
        </span>`}
    </a>`;
}
