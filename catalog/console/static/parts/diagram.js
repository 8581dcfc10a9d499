// Draws a graph from left to right, with each layer in columns of its own.
import { graphlib, layout } from '../vendor/layout.js';
import { html, useEffect, useMemo, useRef } from '../vendor/view.js';

const [width, gap, headingHeight, lineHeight] = [184, 56, 30, 16];
const lettersInLine = 23;

/** A node's name, on up to two lines. @param {{text: string}} props */
export const Label = ({ text }) => html`<strong class="clamp">${text.split(/(?<=_)/).map((word) => html`${word}<wbr />`)}</strong>`;

/** Sources come first and sinks last; a node with no layer otherwise follows its inputs. @param {GraphNode} node */
const layerOf = (node) => node.layer ?? { source: 'sources', sink: 'sinks' }[node.kind];

/** @param {GraphNode[]} nodes @param {GraphEdge[]} edges @returns {Map<string, number>} */
function assignColumns(nodes, edges) {
  const inputs = Map.groupBy(edges, (edge) => edge.to);
  /** @param {string} id @param {Map<string, number>} placed @param {number} least @returns {number} */
  function place(id, placed, least) {
    if (!placed.has(id)) {
      placed.set(id, least); // ends a cycle, which lineage across pipelines can have
      placed.set(id, Math.max(least, ...(inputs.get(id) ?? []).map((edge) => place(edge.from, placed, 0) + 1)));
    }
    return placed.get(id) ?? 0;
  }
  const depths = new Map();
  /** @param {GraphNode[]} layer */
  const depth = (layer) => (layer[0].kind === 'sink' ? Infinity : Math.max(...layer.map((node) => place(node.id, depths, 0))));
  const layers = [...Map.groupBy(nodes.filter(layerOf), layerOf).values()].sort((a, b) => depth(a) - depth(b));
  const columns = new Map();
  for (const layer of layers) {
    const first = Math.max(-1, ...columns.values()) + 1;
    for (const node of layer.toSorted((a, b) => depths.get(a.id) - depths.get(b.id))) place(node.id, columns, first);
  }
  for (const node of nodes) place(node.id, columns, 0);
  return columns;
}

/** Dagre orders each column so that few edges cross. @param {GraphNode[]} nodes @param {GraphEdge[]} edges @param {number} height */
function arrange(nodes, edges, height) {
  const heightOf = (/** @type {GraphNode} */ node) => height + (node.label.length > lettersInLine ? lineHeight : 0);
  const columns = assignColumns(nodes, edges);
  const column = (/** @type {string} */ id) => columns.get(id) ?? 0;
  const key = new Map(nodes.map((node, n) => [node.id, `n${n}`])); // dagre keeps names as properties of objects
  const name = (/** @type {string} */ id) => key.get(id) ?? '';
  const graph = new graphlib.Graph().setGraph({ rankdir: 'LR', nodesep: 14, edgesep: 12, ranksep: gap });
  for (const node of nodes.toReversed()) graph.setNode(name(node.id), { width, height: heightOf(node) });
  for (const { from, to } of edges.toReversed()) graph.setEdge(name(from), name(to), { minlen: Math.max(1, column(to) - column(from)) });
  layout(graph);

  const left = (/** @type {string} */ id) => column(id) * (width + gap);
  const middle = (/** @type {string} */ id) => graph.node(name(id)).y + headingHeight;
  const paths = edges.map(({ from, to }) => {
    const bends = graph.edge(name(from), name(to)).points;
    let [x, y] = [left(from) + width, middle(from)];
    let path = `M${x} ${y}`;
    // Dagre gives a point in each gap and in each column that the edge crosses.
    for (let crossed = 1; crossed <= column(to) - column(from); crossed++) {
      const last = crossed === column(to) - column(from);
      const next = last ? middle(to) : bends[2 * crossed].y + headingHeight;
      path += `C${x + gap / 2} ${y} ${x + gap / 2} ${next} ${x + gap} ${next}${last ? 'm-5 -3.5l5 3.5l-5 3.5' : `h${width}`}`;
      [x, y] = [x + gap + width, next];
    }
    return path;
  });
  const headings = [...Map.groupBy(nodes.filter(layerOf), (node) => left(node.id))]
    .filter(([, members]) => members.every((node) => layerOf(node) === layerOf(members[0])))
    .map(([x, members]) => ({ x, title: layerOf(members[0]) }))
    .sort((a, b) => a.x - b.x)
    .filter(({ title }, n, all) => title !== all[n - 1]?.title);
  const size = { width: Math.max(...nodes.map((node) => left(node.id))) + width, height: graph.graph().height + headingHeight };
  const boxes = nodes.toSorted((a, b) => left(a.id) - left(b.id) || middle(a.id) - middle(b.id)).map((node) => ({
    node, style: { left: `${left(node.id)}px`, top: `${middle(node.id) - heightOf(node) / 2}px`, width: `${width}px`, height: `${heightOf(node)}px` },
  }));
  return { boxes, paths, headings, size };
}

/**
 * @param {object} props
 * @param {GraphNode[]} props.nodes
 * @param {GraphEdge[]} props.edges
 * @param {number} props.height Of a node whose name takes one line.
 * @param {(node: GraphNode) => Markup} props.draw
 * @param {(edge: GraphEdge) => string} [props.look]
 */
export function Diagram({ nodes, edges, height, draw, look }) {
  const { boxes, paths, headings, size } = useMemo(() => arrange(nodes, edges, height), [JSON.stringify([nodes, edges])]);
  const frame = useRef(/** @type {HTMLElement | null} */ (null));
  useEffect(() => {
    const chosen = frame.current?.querySelector('[aria-current]')?.parentElement;
    if (!frame.current || !chosen) return;
    frame.current.scrollTo(chosen.offsetLeft - (frame.current.clientWidth - width) / 2, chosen.offsetTop - frame.current.clientHeight / 2);
  }, []);
  return html`
    <div class="diagram" ref=${frame}>
      <div style=${{ width: `${size.width}px`, height: `${size.height}px` }}>
        <svg width=${size.width} height=${size.height} aria-hidden="true">
          ${edges.map((edge, n) => html`<path d=${paths[n]} class="${edge.stream ? '' : 'batch'} ${look?.(edge) ?? ''}" />`)}
        </svg>
        ${headings.map(({ x, title }) => html`<h3 class="clip" style=${{ left: `${x}px`, width: `${width}px` }}>${title}</h3>`)}
        ${boxes.map(({ node, style }) => html`<div key=${node.id} style=${style}>${draw(node)}</div>`)}
      </div>
    </div>`;
}
