import { get, nameParts } from '../api.js';
import { counted } from '../format.js';
import { typed, useLoad } from '../hooks.js';
import { awaited, Empty } from '../parts/feedback.js';
import { Heading } from '../parts/frame.js';
import { list } from '../parts/table.js';
import { link } from '../route.js';
import { html, useState } from '../vendor/view.js';
import { TablePage } from './catalog/table.js';

/** @param {import('../route.js').Route} props */
export default function Catalog({ name, params }) {
  /** @type {import('../hooks.js').Loaded<Table[]>} */
  const loaded = useLoad((signal) => get('/tables', signal), []);
  const [search, setSearch] = useState('');
  return awaited(loaded, (tables) => {
    if (!name) return html`<${Search} tables=${tables} search=${search} setSearch=${setSearch} />`;
    const table = tables.find((each) => each.name === name);
    if (!table) return html`<${Empty}>This table was not found, or you have no access to it.<//>`;
    return html`<${TablePage} key=${name} table=${table} tables=${tables} params=${params} />`;
  });
}

/** @param {{tables: Table[], search: string, setSearch: (text: string) => void}} props */
function Search({ tables, search, setSearch }) {
  const terms = search.toLowerCase().split(/\s+/);
  /** @param {Table} table */
  function matches(table) {
    const text = [table, ...table.columns].map((each) => `${each.name} ${each.comment}`).join(' ').toLowerCase();
    return terms.every((term) => text.includes(term));
  }
  const catalogs = [...Map.groupBy(tables.filter(matches), (table) => nameParts(table.name)[0])];
  return html`
    <${Heading} title="Catalog" note="The tables and views that you have access to">
      <input class="search" type="search" aria-label="Search" placeholder="Search names, columns and comments" value=${search} onInput=${typed(setSearch)} />
    <//>
    ${catalogs.length === 0 && html`<${Empty}>${tables.length ? 'Nothing matches.' : 'You have not been granted any table yet.'}<//>`}
    ${catalogs.map(([catalog, members]) => html`
      <section key=${catalog} class="stack catalog">
        <h2>${catalog} <span class="muted">${counted(members.length, 'table')}</span></h2>
        ${list(members, [
          ['Name', ({ name }) => html`<a href=${link('catalog', name)}><span class="muted">${nameParts(name)[1]}.</span>${nameParts(name)[2]}</a>`],
          ['Type', (table) => table.type],
          ['Comment', (table) => table.comment, 'wrap'],
        ], null)}
      </section>`)}`;
}
