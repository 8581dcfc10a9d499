import { get, path, post } from '../api.js';
import { cellText, isNumeric, moment, number, words } from '../format.js';
import { typed, useLoad } from '../hooks.js';
import { Chart } from '../parts/chart.js';
import { awaited, Empty, Problem } from '../parts/feedback.js';
import { Heading } from '../parts/frame.js';
import { Icon } from '../parts/icon.js';
import { ResultTable } from '../parts/table.js';
import { link, linkHere } from '../route.js';
import { html, useEffect } from '../vendor/view.js';

/** @param {import('../route.js').Route} props */
export default function Dashboards({ name, params }) {
  return name ? html`<${Board} key=${name} id=${name} filters=${params} />` : html`<${Gallery} />`;
}

function Gallery() {
  /** @type {import('../hooks.js').Loaded<Dashboard[]>} */
  const loaded = useLoad((signal) => get('/dashboards', signal), []);
  const only = loaded.data?.length === 1 && loaded.data[0];
  useEffect(() => {
    if (only) location.replace(link('dashboards', only.id));
  }, [only]);
  return !only && html`
    <${Heading} title="Dashboards" />
    ${awaited(loaded, (dashboards) => (dashboards.length === 0
      ? html`<${Empty}>No dashboard reads a table that you are granted. A dashboard is a file in a pipeline's <code>dashboards/</code> folder.<//>`
      : html`
        <div class="cards">
          ${dashboards.map((dashboard) => html`
            <a class="card" href=${link('dashboards', dashboard.id)}>
              <h2 class="row"><${Icon} name="dashboards" />${dashboard.title}</h2>
              <p class="muted">${dashboard.description}</p>
            </a>`)}
        </div>`))}`;
}

/** @param {{id: string, filters: Record<string, string>}} props */
function Board({ id, filters }) {
  /** @type {import('../hooks.js').Loaded<DashboardRows & {at: number}>} */
  const loaded = useLoad(
    async (signal, previous) => ({ ...previous, ...await post(path`/dashboards/${id}`, { filters, only_tiles: !!previous }, signal), at: Date.now() }),
    [JSON.stringify(filters)],
    (board) => board?.refresh_milliseconds ?? 5000,
  );
  return awaited(loaded, (board) => html`
    <${Heading} title=${board.title} note=${[board.description, `as of ${moment(board.at)}`].filter(Boolean).join(' · ')}>
      ${board.filters?.map((filter) => html`<${Choice} key=${filter.name} filter=${filter} asked=${filters[filter.name]} />`)}
      ${!board.refresh_milliseconds && html`<button onClick=${loaded.reload}>Refresh</button>`}
    <//>
    ${board.filters?.map((filter) => html`<${Problem} error=${filter.error} />`)}
    <div class="tiles">
      ${board.tiles.map((tile) => html`
        <section key=${tile.title} class="card tile ${tile.type}" style=${{ '--width': String(tile.width) }}>
          <h2>${tile.title}${tile.unit && tile.type !== 'counter' && html` <span class="muted">${tile.unit}</span>`}</h2>
          <${Content} tile=${tile} />
        </section>`)}
    </div>`);
}

/** @param {{filter: Filter, asked?: string}} props */
function Choice({ filter, asked = '' }) {
  const values = [...new Set([...filter.values, filter.value])].filter(Boolean);
  const value = values.includes(asked) ? asked : filter.required || asked ? filter.value : '';
  return html`
    <label class="inline">${filter.label}
      <select value=${value} disabled=${filter.required && values.length === 1} onChange=${typed((chosen) => location.replace(linkHere({ [filter.name]: chosen })))}>
        ${!filter.required && html`<option value="">All</option>`}
        ${values.map((each) => html`<option value=${each}>${filter.tables ? words(each) : each}</option>`)}
      </select>
    </label>`;
}

/** @param {{tile: Tile}} props */
function Content({ tile: { result, error, ...looks } }) {
  if (!result) return html`<${Problem} error=${error} />`;
  if (looks.type === 'counter') {
    const value = result.rows[0]?.[0] ?? null;
    if (value === null) return html`<p class="figure muted">–</p>`;
    const text = isNumeric(result.columns[0]) ? number(cellText(value), looks.decimals) : cellText(value);
    return html`<p class="figure">${text} <span class="muted">${looks.unit}</span></p>`;
  }
  if (result.rows.length === 0) return html`<${Empty}>No rows<//>`;
  return html`
    ${looks.type === 'table' ? html`<${ResultTable} result=${result} friendly decimals=${looks.decimals} />` : html`<${Chart} result=${result} looks=${looks} />`}
    ${result.truncated && html`<p class="warn">Only the first ${number(result.rows.length)} rows are shown.</p>`}`;
}
