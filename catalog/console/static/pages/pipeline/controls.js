import { path, post } from '../../api.js';
import { useAction } from '../../hooks.js';
import { Confirm } from '../../parts/confirm.js';
import { Problem } from '../../parts/feedback.js';
import { html } from '../../vendor/view.js';

/** @param {{pipeline: Pipeline, owned: boolean, done: () => void}} props */
export function Controls({ pipeline, owned, done }) {
  const action = useAction(done);
  const { name, latest: run } = pipeline;
  /** @param {string} label @param {string} route @param {{body?: object, primary?: boolean}} [options] */
  const button = (label, route, { body, primary } = {}) => html`
    <button class=${primary ? 'primary' : null} disabled=${action.busy} onClick=${() => action.run(() => post(route, body))}>${label}</button>`;
  const runs = path`/pipelines/${name}/runs`;
  return html`
    <${Problem} error=${action.error} />
    ${run && !run.finished_at ? html`
      ${run.state === 'paused' ? button('Resume', `${runs}/${run.id}/resume`, { primary: true }) : button('Pause', `${runs}/${run.id}/pause`)}
      ${button('Stop', `${runs}/${run.id}/stop`)}` : html`
      ${owned && !pipeline.is_job && html`<${FullRefresh} pipeline=${pipeline} done=${done} />`}
      ${!pipeline.is_job && button('Start streaming', runs, { body: { continuous: true }, primary: pipeline.continuous })}
      ${button('Run', runs, { primary: !pipeline.continuous })}`}`;
}

/** Rebuilds one table or all. @param {{pipeline: Pipeline, table?: string, done: () => void}} props */
export function FullRefresh({ pipeline: { name }, table, done }) {
  /** @param {Record<string, string>} fields */
  const act = ({ force }) => post(path`/pipelines/${name}/runs`, { refresh: { full: true, force: !!force, tables: table ? [table] : [] } });
  return html`
    <${Confirm} label="Full refresh" title="Rebuild ${table ?? name}?" danger act=${act} done=${done}>
      <p>${table ? 'This table and all that is computed from it are' : 'Every table is'} rebuilt from what the sources hold now.
        ${' '}Readers see the old rows until that is done.</p>
      <label class="inline"><input type="checkbox" name="force" />Even if a source has lost history, whose rows are then lost too</label>
    <//>`;
}
