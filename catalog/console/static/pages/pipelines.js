import { get } from '../api.js';
import { duration, moment, number } from '../format.js';
import { useLoad } from '../hooks.js';
import { awaited, Badge } from '../parts/feedback.js';
import { Heading } from '../parts/frame.js';
import { list } from '../parts/table.js';
import { link } from '../route.js';
import { html } from '../vendor/view.js';
import { PipelinePage } from './pipeline/page.js';
import { kindOf, stateOf, total } from './pipeline/progress.js';

/** @param {import('../route.js').Route} props */
export default function Pipelines({ name, params }) {
  return name ? html`<${PipelinePage} key=${name} name=${name} params=${params} />` : html`<${Overview} />`;
}

function Overview() {
  /** @type {import('../hooks.js').Loaded<Pipeline[]>} */
  const pipelines = useLoad((signal) => get('/pipelines', signal), [], 2000);
  /** @type {import('../hooks.js').Loaded<Schedule[]>} */
  const schedules = useLoad((signal) => get('/schedules', signal), [], 60000);
  /** @param {Pipeline} pipeline */
  function nextRun(pipeline) {
    const schedule = schedules.data?.find(({ name }) => name === pipeline.name);
    return schedule?.next ? moment(schedule.next) : schedule && (schedule.paused ? 'paused' : schedule.cron);
  }
  /** @param {'rows_written' | 'rows_quarantined'} counter @returns {(pipeline: Pipeline) => Markup} */
  const rows = (counter) => ({ is_job, latest }) => !is_job && latest && number(total(latest.flows ?? [], counter));
  const isOpen = (/** @type {Pipeline} */ { latest }) => Number(!!latest && !latest.finished_at);
  return html`
    <${Heading} title="Pipelines" note="Each pipeline and job, with its latest run" />
    ${awaited(pipelines, (all) => list(all.toSorted((a, b) => isOpen(b) - isOpen(a)), [
      ['Name', ({ name }) => html`<a class="strong" href=${link('pipelines', name)}>${name}</a>`],
      ['State', ({ latest }) => html`<${Badge} state=${stateOf(latest)} /> ${latest && html`<${Failures} run=${latest} />`}`],
      ['Kind', kindOf],
      ['Started', ({ latest }) => latest && moment(latest.started_at)],
      ['Duration', ({ latest }) => latest && duration(latest), 'number'],
      ['Rows written', rows('rows_written'), 'number'],
      ['Quarantined', rows('rows_quarantined'), 'number'],
      ['Next run', nextRun],
    ], html`Nothing is deployed yet. Try <code>sluice demo</code>, or <code>sluice deploy</code> with a folder of yours.`))}`;
}

/** A stream goes on while some of its flows fail. @param {{run: Run}} props */
function Failures({ run }) {
  const failing = run.flows?.filter(({ state }) => state === 'failed' || state === 'retrying').length;
  return !!failing && !run.finished_at && html`<span class="bad">${failing} failing</span>`;
}
