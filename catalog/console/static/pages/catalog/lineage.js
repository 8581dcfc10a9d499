import { get, nameParts } from '../../api.js';
import { useLoad } from '../../hooks.js';
import { Diagram, Label } from '../../parts/diagram.js';
import { awaited, Empty } from '../../parts/feedback.js';
import { list } from '../../parts/table.js';
import { link } from '../../route.js';
import { html } from '../../vendor/view.js';

/** The edges that lead away from a table in one direction. @param {Lineage[]} edges @param {string} name @param {'source' | 'target'} near */
function follow(edges, name, near) {
  const reached = new Set([name]);
  for (const each of reached) {
    for (const edge of edges) if (edge[near] === each) reached.add(near === 'source' ? edge.target : edge.source);
  }
  return edges.filter((edge) => reached.has(edge[near]));
}

/** @param {{table: Table, tables: Table[]}} props */
export function LineageView({ table, tables }) {
  /** @type {import('../../hooks.js').Loaded<Lineage[]>} */
  const loaded = useLoad((signal) => get('/lineage', signal), []);
  /** @param {string} id @returns {GraphNode} */
  function node(id) {
    const known = tables.find(({ name }) => name === id);
    return known ? { id, kind: known.type, layer: nameParts(id)[1], label: nameParts(id)[2] } : { id, kind: 'source', label: id.split('(')[0] };
  }
  /** @param {GraphNode} each */
  const draw = ({ id, label, kind, layer }) => html`
    <a class="node ${kind === 'source' ? 'outside' : ''}" title=${id} aria-current=${id === table.name ? 'true' : null}
      href=${kind === 'source' ? null : link('catalog', id, { tab: 'lineage' })}>
      <${Label} text=${label} /><span class="clip muted">${layer && `${layer} · `}${kind}</span>
    </a>`;
  return awaited(loaded, (all) => {
    const whole = all.filter((edge) => !edge.target_column);
    const edges = [...new Set([...follow(whole, table.name, 'target'), ...follow(whole, table.name, 'source')])];
    if (edges.length === 0) return html`<${Empty}>No lineage to show.<//>`;
    const columns = [...Map.groupBy(all.filter((edge) => edge.target === table.name && edge.target_column), (edge) => edge.target_column)];
    return html`
      <${Diagram} nodes=${[...new Set(edges.flatMap((edge) => [edge.source, edge.target]))].map(node)} height=${54} draw=${draw}
        edges=${edges.map((edge) => ({ from: edge.source, to: edge.target, stream: true }))} />
      ${columns.length > 0 && list(columns, [
        ['Column', ([name]) => name],
        ['Computed from', ([, inputs]) => inputs.map((edge) => html`<div><span class="muted">${edge.source}.</span>${edge.source_column}</div>`), 'wrap'],
      ], null)}`;
  });
}
