import { get, query } from '../api.js';
import { number } from '../format.js';
import { useLoad, useRequest } from '../hooks.js';
import { Editor } from '../parts/editor.js';
import { awaited, Busy, Empty, Problem } from '../parts/feedback.js';
import { Heading } from '../parts/frame.js';
import { ResultView } from '../parts/result.js';
import { link } from '../route.js';
import { html, useEffect } from '../vendor/view.js';

const draftKey = 'sql';
const draft = () => sessionStorage.getItem(draftKey) ?? '';

/** A link can fill the editor, but only the user runs what it holds. @param {import('../route.js').Route} props */
export default function SQL({ params }) {
  useEffect(() => {
    if (!params.sql) return;
    sessionStorage.setItem(draftKey, params.sql);
    location.replace(link('sql'));
  }, [params.sql]);
  return !params.sql && html`<${Workbench} />`;
}

function Workbench() {
  /** @type {import('../hooks.js').Loaded<Table[]>} */
  const tables = useLoad((signal) => get('/tables', signal), []);
  /** @type {ReturnType<typeof useRequest<{sql: string, result: Result, took: number}>>} */
  const request = useRequest();
  const run = () => request.start(async (signal) => {
    const [sql, started] = [draft(), performance.now()];
    return { sql, result: await query(sql, [], signal), took: performance.now() - started };
  });
  const outcome = request.data;
  return html`
    <${Heading} title="SQL" note="One statement in DuckDB's SQL. Ctrl+Enter runs it, and Ctrl+Space completes a name.">
      ${request.busy ? html`<button onClick=${request.cancel}>Cancel</button>` : html`<button class="primary" onClick=${run}>Run</button>`}
    <//>
    ${awaited(tables, (known) => html`
      <${Editor} initial=${draft()} tables=${known} run=${run} changed=${(/** @type {string} */ text) => sessionStorage.setItem(draftKey, text)} />`)}
    <${Problem} error=${request.error} />
    ${request.busy && html`<${Busy}>Running…<//>`}
    ${outcome && (outcome.result.columns?.length
      ? html`<${ResultView} sql=${outcome.sql} result=${outcome.result} note=" in ${number(outcome.took, 0)} ms" />`
      : html`<${Empty}>${outcome.result.command} is done.<//>`)}`;
}
