import { call, get, path, post, remove } from '../../api.js';
import { moment } from '../../format.js';
import { submitted, useAction, useLoad } from '../../hooks.js';
import { Confirm } from '../../parts/confirm.js';
import { awaited, Problem } from '../../parts/feedback.js';
import { html } from '../../vendor/view.js';

/** @param {{name: string}} props */
export function Timetable({ name }) {
  const route = path`/schedules/${name}`;
  /** @type {import('../../hooks.js').Loaded<Schedule[]>} */
  const loaded = useLoad((signal) => get('/schedules', signal), []);
  const action = useAction(loaded.reload);
  /** @param {string} label @param {string} verb */
  const button = (label, verb) => html`<button type="button" onClick=${() => action.run(() => post(`${route}/${verb}`))}>${label}</button>`;
  return awaited(loaded, (schedules) => {
    const schedule = schedules.find((each) => each.name === name);
    return html`
      <section class="card stack">
        <div class="row spread">
          <h2>${!schedule ? 'No schedule' : schedule.next ? `Next run: ${moment(schedule.next)}` : schedule.paused ? 'Paused' : 'Scheduled'}</h2>
          ${schedule && html`
            <div class="row">
              ${button('Trigger now', 'trigger')}
              ${schedule.paused ? button('Resume schedule', 'resume') : button('Pause schedule', 'pause')}
              <${Confirm} label="Delete" title="Delete the schedule?" danger act=${() => remove(route)} done=${loaded.reload}>
                <p>${name} will run only when asked.</p>
              <//>
            </div>`}
        </div>
        <form class="row fields" key=${schedule?.cron} onSubmit=${submitted((body) => action.run(() => call('PUT', route, { body })))}>
          <label>Cron expression<input name="cron" defaultValue=${schedule?.cron} placeholder="30 23 * * *" required /></label>
          <label>Time zone<input name="timezone" defaultValue=${schedule?.timezone ?? 'UTC'} list="zones" /></label>
          <datalist id="zones">${Intl.supportedValuesOf('timeZone').map((zone) => html`<option value=${zone} />`)}</datalist>
          <button class="primary" disabled=${action.busy}>Save</button>
        </form>
        <${Problem} error=${action.error} />
      </section>`;
  });
}
