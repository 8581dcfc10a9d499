import { get, path } from '../../api.js';
import { duration, moment } from '../../format.js';
import { useLoad } from '../../hooks.js';
import { awaited, Badge } from '../../parts/feedback.js';
import { Heading, Tabs } from '../../parts/frame.js';
import { html } from '../../vendor/view.js';
import { Controls } from './controls.js';
import { Deliveries } from './deliveries.js';
import { LiveGraph } from './graph.js';
import { Events, Runs, TemporalLink } from './history.js';
import { kindOf, sampled, stateOf } from './progress.js';
import { Timetable } from './schedule.js';
import { Failure } from './source.js';

/** @param {{name: string, params: Record<string, string>}} props */
export function PipelinePage({ name, params }) {
  /** @type {import('../../hooks.js').Loaded<{pipeline: Pipeline, graph: Graph, samples: import('./progress.js').Sample[]}>} */
  const loaded = useLoad(async (signal, previous) => {
    /** @type {Pipeline} */
    const pipeline = await get(path`/pipelines/${name}`, signal);
    const graph = previous?.pipeline.version === pipeline.version ? previous.graph : await get(path`/pipelines/${name}/graph`, signal);
    return { pipeline, graph, samples: sampled(previous?.samples ?? [], pipeline.latest) };
  }, [], 1000);
  return awaited(loaded, ({ pipeline, graph, samples }) => {
    const run = pipeline.latest;
    const note = html`${kindOf(pipeline)}${run && ` · started ${moment(run.started_at)} · ${duration(run)}`}
      ${run && graph.temporal_ui && html` · <${TemporalLink} graph=${graph} run=${run}>Open in Temporal<//>`}`;
    const views = {
      graph: () => html`<${LiveGraph} pipeline=${pipeline} graph=${graph} samples=${samples} params=${params} reload=${loaded.reload} />`,
      runs: () => html`<${Runs} pipeline=${pipeline} graph=${graph} />`,
      events: graph.owned && (() => html`<${Events} name=${name} />`),
      deliveries: graph.owned && graph.nodes.some(({ kind }) => kind === 'sink') && (() => html`<${Deliveries} name=${name} />`),
      schedule: () => html`<${Timetable} name=${pipeline.name} />`,
    };
    return html`
      <${Heading} title=${html`${pipeline.name} <${Badge} state=${stateOf(run)} />`} note=${note}>
        <${Controls} pipeline=${pipeline} owned=${graph.owned} done=${loaded.reload} />
      <//>
      ${run?.error && html`<${Failure} message=${run.error} graph=${graph} />`}
      <${Tabs} param="tab" params=${params} views=${views} />`;
  });
}
