import { get, post } from '../api.js';
import { counted } from '../format.js';
import { submitted, useLoad, useRequest } from '../hooks.js';
import { Code } from '../parts/editor.js';
import { awaited, Busy, Problem } from '../parts/feedback.js';
import { Heading } from '../parts/frame.js';
import { ResultView } from '../parts/result.js';
import { link } from '../route.js';
import { html } from '../vendor/view.js';

/** @typedef {{configured: boolean, model: string, shares_rows: boolean}} Model */

export default function Ask() {
  /** @type {import('../hooks.js').Loaded<Model>} */
  const loaded = useLoad((signal) => get('/ask', signal), []);
  return html`
    <${Heading} title="Ask" note="A model turns your question into SQL, which runs with your grants" />
    ${awaited(loaded, (model) => (model.configured ? html`<${Question} model=${model} />` : html`<${NoModel} />`))}`;
}

const settings = `SLUICE_ASK_URL=http://localhost:11434/v1
SLUICE_ASK_MODEL=the model's name there
SLUICE_ASK_API_KEY=its key, if it needs one`;

const NoModel = () => html`
  <section class="card stack">
    <h2>No model is set</h2>
    <p>An administrator can connect any OpenAI-compatible endpoint, a local one included, by starting${' '}
      <code>sluice dev</code> or <code>sluice serve</code> with these settings:</p>
    <pre>${settings}</pre>
  </section>`;

/** @param {{model: Model}} props */
function Question({ model }) {
  /** @type {ReturnType<typeof useRequest<Answer>>} */
  const request = useRequest();
  return html`
    <form class="row question" onSubmit=${submitted((fields) => request.start((signal) => post('/ask', fields, signal)))}>
      <input name="question" aria-label="Question" placeholder="Ask about your tables" autocomplete="off" required />
      ${request.busy && html`<button type="button" onClick=${request.cancel}>Cancel</button>`}
      <button class="primary" disabled=${request.busy}>Ask</button>
    </form>
    <p class="muted">${model.model} is told the names, columns and comments of your tables,${' '}
      ${model.shares_rows ? 'and rows of the result' : 'but no rows'}. It can be wrong, so read its SQL.</p>
    <${Problem} error=${request.error} />
    ${request.busy && html`<${Busy}>Asking ${model.model}…<//>`}
    ${request.data && html`<${Reply} answer=${request.data} />`}`;
}

/** @param {{answer: Answer}} props */
function Reply({ answer }) {
  const { sql, summary, refusal, attempts = [], omitted_tables: omitted } = answer;
  return html`
    ${refusal && html`<p class="notice">The model wrote no query. It said: ${refusal}</p>`}
    ${!sql && !refusal && html`<${Problem} error=${{ message: 'None of the model’s queries worked.' }} />`}
    ${!!omitted && html`<p class="notice">There was no room to tell the model of ${counted(omitted, 'table')}.</p>`}
    ${summary && html`<p class="card summary">${summary}</p>`}
    ${sql && html`
      <div class="row spread"><h2>The model's SQL</h2><a href=${link('sql', '', { sql })}>Edit in SQL</a></div>
      <${Code} text=${sql} />
      <${ResultView} sql=${sql} result=${answer} />`}
    ${attempts.length > 0 && html`
      <details open=${!sql}>
        <summary>${counted(attempts.length, 'failed attempt')}</summary>
        <div class="stack">
          ${attempts.map((attempt) => html`${attempt.sql && html`<pre>${attempt.sql}</pre>`}<p class="problem">${attempt.error}</p>`)}
        </div>
      </details>`}`;
}
