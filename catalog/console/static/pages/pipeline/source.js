import { useLoad } from '../../hooks.js';
import { awaited, Problem } from '../../parts/feedback.js';
import { html } from '../../vendor/view.js';

/** One of a pipeline's files, with a line marked. @param {{graph: Graph, place: Place, wrong?: boolean}} props */
export function Source({ graph, place, wrong }) {
  const editor = useLoad(() => import('../../parts/editor.js'), []);
  const file = graph.files?.find(({ path }) => path === place.file);
  return file && html`
    <figure class=${wrong ? 'source short' : 'source'}>
      <figcaption class="muted">${place.file}, line ${place.line}</figcaption>
      ${awaited(editor, ({ Code }) => html`<${Code} text=${file.text} line=${place.line} wrong=${wrong} />`)}
    </figure>`;
}

/** An error, with the SQL at the first file:line that it names. @param {{message: string, graph: Graph}} props */
export function Failure({ message, graph }) {
  const [place] = (graph.files ?? [])
    .map(({ path }) => ({ file: path, at: message.indexOf(`${path}:`) }))
    .map(({ file, at }) => ({ file, at, line: at < 0 ? NaN : parseInt(message.slice(at + file.length + 1), 10) }))
    .filter(({ line }) => line > 0)
    .sort((a, b) => a.at - b.at);
  return html`<${Problem} error=${{ message }} />${place && html`<${Source} graph=${graph} place=${place} wrong />`}`;
}
