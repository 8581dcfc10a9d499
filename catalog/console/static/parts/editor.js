// CodeMirror lives in a shadow root, where it styles itself without the inline
// <style> that the content security policy forbids.
import { nameParts } from '../api.js';
import * as cm from '../vendor/editor.js';
import { html, useEffect, useRef } from '../vendor/view.js';

const theme = cm.EditorView.theme({
  '&': { minHeight: 'inherit', maxHeight: 'inherit', fontSize: '13px' },
  '&.cm-focused': { outline: 'none' },
  '.cm-scroller': { flexGrow: 1, overflow: 'auto', fontFamily: 'var(--mono)', lineHeight: 1.6 },
  '.cm-content': { padding: '10px 0', caretColor: 'var(--text)' },
  '.cm-gutters': { background: 'var(--surface)', color: 'var(--muted)', border: 'none', padding: '0 6px' },
  '.cm-placeholder': { color: 'var(--muted)' },
  '.cm-tooltip': { background: 'var(--surface)', border: '1px solid var(--line)', borderRadius: '6px', boxShadow: 'var(--shadow)' },
  '.cm-tooltip-autocomplete ul li[aria-selected]': { background: 'var(--accent-soft)', color: 'var(--text)' },
  '.marked': { background: 'var(--accent-soft)' },
  '.wrong': { background: 'var(--bad-soft)', boxShadow: 'inset 2px 0 var(--bad)' },
});

const colours = cm.HighlightStyle.define([
  { tag: [cm.tags.keyword, cm.tags.typeName], color: 'var(--accent)' },
  { tag: cm.tags.string, color: 'var(--good)' },
  { tag: [cm.tags.number, cm.tags.bool, cm.tags.null], color: 'var(--warn)' },
  { tag: cm.tags.comment, color: 'var(--muted)', fontStyle: 'italic' },
]);

// The dialect's own keywords include hundreds of ordinary nouns, such as name and month.
const dialect = cm.SQLDialect.define({
  keywords: 'all and anti as asc asof between by case cast constraint create cross desc describe distinct do drop each else end except exclude '
    + 'exists expect filter flow for from full grant group having ilike in inner insert intersect interval into is join lateral left like limit '
    + 'materialized not of offset on or order outer over partition qualify refresh revoke right select semi show sink stream streaming table '
    + 'tables then to union using values view violation watermark when where window with',
  builtin: 'avg coalesce count date_trunc event_log max median min now quarantine round strftime sum table_changes time_bucket',
  types: 'bigint boolean date decimal double int string timestamp timestamptz varchar',
});

/**
 * @param {string} label
 * @param {() => import('@codemirror/view').EditorViewConfig} configure
 * @param {unknown[]} keys
 */
function useView(label, configure, keys) {
  const host = useRef(/** @type {HTMLElement | null} */ (null));
  useEffect(() => {
    if (!host.current) return undefined;
    const root = host.current.shadowRoot ?? host.current.attachShadow({ mode: 'open' });
    const { extensions = [], ...config } = configure();
    const common = [theme, cm.lineNumbers(), cm.syntaxHighlighting(colours), cm.EditorView.contentAttributes.of({ 'aria-label': label })];
    const view = new cm.EditorView({ ...config, root, parent: root, extensions: [extensions, common] });
    return () => view.destroy();
  }, keys);
  return host;
}

/** SQL to read, with one line marked. @param {{text: string, line?: number, wrong?: boolean}} props */
export function Code({ text, line, wrong }) {
  const host = useView('SQL', () => {
    const { doc } = cm.EditorState.create({ doc: text.trimEnd() });
    const at = doc.line(Math.min(line || 1, doc.lines)).from;
    const marks = cm.Decoration.set(line ? cm.Decoration.line({ class: wrong ? 'wrong' : 'marked' }).range(at) : []);
    const reveal = cm.ViewPlugin.define((view) => {
      // Only the editor scrolls, as moving the page would hide what was clicked.
      requestAnimationFrame(() => view.scrollDOM.scrollTo(0, view.lineBlockAt(at).top - 60));
      return {};
    });
    return { doc, extensions: [dialect.language, reveal, cm.EditorState.readOnly.of(true), cm.EditorView.decorations.of(marks)] };
  }, [text, line, wrong]);
  return html`<div class="code" ref=${host}></div>`;
}

/** @param {{initial: string, tables: Table[], changed: (text: string) => void, run: () => void}} props */
export function Editor({ initial, tables, changed, run }) {
  const host = useView('SQL statement', () => {
    const language = cm.sql({ dialect, upperCaseKeywords: true, schema: namespace(tables) });
    return {
      doc: initial,
      extensions: [
        cm.keymap.of([{ key: 'Mod-Enter', run: () => (run(), true) }, ...cm.defaultKeymap, ...cm.historyKeymap]),
        cm.history(),
        cm.autocompletion({ icons: false }),
        cm.placeholder('SELECT * FROM catalog.schema.table'),
        cm.EditorView.updateListener.of((update) => update.docChanged && changed(update.state.doc.toString())),
        language,
        language.language.data.of({ autocomplete: completeColumns(tables) }),
      ],
    };
  }, [tables]);
  return html`<div class="code editing" ref=${host}></div>`;
}

/** @param {Table[]} tables */
function namespace(tables) {
  return Object.fromEntries(tables.map((table) => [
    nameParts(table.name).map((part) => part.replaceAll('.', '\\.')).join('.'), table.columns.map((column) => column.name),
  ]));
}

/**
 * Offers, without a prefix, the columns of the tables that the statement names.
 * @param {Table[]} tables @returns {import('@codemirror/autocomplete').CompletionSource}
 */
const completeColumns = (tables) => (context) => {
  const word = context.matchBefore(/[\w.]*/);
  if (!word || word.text.includes('.') || (!word.text && !context.explicit)) return null;
  const names = context.state.doc.toString().toLowerCase().replaceAll('"', '').split(/[\s,;()]+/);
  const options = tables.filter((table) => names.includes(table.name)).flatMap((table) => table.columns).map(({ name, type }) => ({
    label: name, detail: type, boost: 1, apply: /^\w+$/.test(name) ? name : `"${name.replaceAll('"', '""')}"`,
  }));
  return { from: word.from, options, validFor: /^\w*$/ };
};
