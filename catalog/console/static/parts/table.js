import { query } from '../api.js';
import { cellText, isNumeric, isTemporal, moment, number, words } from '../format.js';
import { useLoad } from '../hooks.js';
import { html } from '../vendor/view.js';
import { awaited, Empty } from './feedback.js';

const notQuantity = /(^|_)(id|key|year)$/i;

/** @typedef {{title: string, look?: string, hint?: string}} Head */

/** @param {{heads: Head[], rows: Markup[][], keys?: unknown[], packed?: boolean}} props */
const Grid = ({ heads, rows, keys, packed }) => html`
  <div class=${packed ? 'grid packed' : 'grid'} tabindex="0">
    <table>
      <thead><tr>${heads.map((head) => html`<th class=${head.look} title=${head.hint} scope="col">${head.title}</th>`)}</tr></thead>
      <tbody>
        ${rows.map((row, n) => html`<tr key=${keys?.[n]}>${row.map((cell, i) => html`<td class=${heads[i].look}>${cell}</td>`)}</tr>`)}
      </tbody>
    </table>
  </div>`;

/**
 * A table of things, each of which its id or name tells apart.
 * @template {object} T
 * @param {T[]} items
 * @param {[title: string, cell: (item: T) => Markup, look?: 'number' | 'wrap' | 'actions'][]} columns
 * @param {Markup} empty
 */
export function list(items, columns, empty) {
  if (items.length === 0) return html`<${Empty}>${empty}<//>`;
  const keys = items.map((item, n) => ('id' in item ? item.id : 'name' in item ? item.name : n));
  return html`<${Grid} keys=${keys} heads=${columns.map(([title, , look]) => ({ title, look }))}
    rows=${items.map((item) => columns.map(([, cell]) => cell(item)))} />`;
}

/** A query's rows, exactly unless they are to be friendly. @param {{result: Result, friendly?: boolean, decimals?: number}} props */
export function ResultTable({ result: { columns, rows }, friendly, decimals }) {
  const heads = columns.map((column) => ({
    title: friendly ? words(column.name) : column.name, hint: column.type, look: isNumeric(column) ? 'number' : 'value',
  }));
  /** @param {unknown} value @param {number} i */
  function cell(value, i) {
    if (value === null) return html`<span class="null">NULL</span>`;
    const text = cellText(value);
    if (friendly && isNumeric(columns[i]) && isFinite(Number(text)) && !notQuantity.test(columns[i].name)) return number(text, decimals);
    if (friendly && isTemporal(columns[i]) && text.includes('+') && Date.parse(text)) return moment(text);
    return text.length > 40 ? html`<span title=${text}>${text}</span>` : text;
  }
  return html`<${Grid} heads=${heads} rows=${rows.map((row) => row.map(cell))} packed=${!friendly} />`;
}

/** Runs a statement and shows its rows. @param {{sql: string, parameters?: unknown[], empty: string}} props */
export function QueryTable({ sql, parameters = [], empty }) {
  const loaded = useLoad((signal) => query(sql, parameters, signal), [sql, ...parameters]);
  return awaited(loaded, (result) => (result.rows.length ? html`<${ResultTable} result=${result} />` : html`<${Empty}>${empty}<//>`));
}
