// The furniture of a page.
import { words } from '../format.js';
import { linkHere } from '../route.js';
import { html, useEffect, useRef } from '../vendor/view.js';

/** @param {{title: Markup, note?: Markup, children?: Markup}} props */
export const Heading = ({ title, note, children }) => html`
  <header class="heading">
    <div><h1>${title}</h1>${note && html`<p class="muted">${note}</p>`}</div>
    <div class="row">${children}</div>
  </header>`;

/**
 * Shows the view that a parameter of the address names, or else the first.
 * @param {{param: string, params: Record<string, string>, views: Record<string, false | undefined | (() => Markup)>}} props
 */
export function Tabs({ param, params, views }) {
  const names = Object.keys(views).filter((name) => views[name]);
  const chosen = names.includes(params[param]) ? params[param] : names[0];
  const show = views[chosen];
  return html`
    <nav class="tabs" aria-label="Views">
      ${names.map((name) => html`
        <a href=${linkHere({ [param]: name })} aria-current=${name === chosen ? 'true' : null}>${name === 'sql' ? 'SQL' : words(name)}</a>`)}
    </nav>
    <div key=${chosen} class="stack">${show && show()}</div>`;
}

/** Named values, without those that are missing. @param {{of: Record<string, Markup>}} props */
export const Facts = ({ of }) => html`
  <dl class="facts">
    ${Object.entries(of).map(([name, value]) => value && html`<div><dt>${name}</dt><dd>${value}</dd></div>`)}
  </dl>`;

/** Open for as long as it is rendered. @param {{title: string, close: () => void, children: Markup}} props */
export function Dialog({ title, close, children }) {
  const dialog = useRef(/** @type {HTMLDialogElement | null} */ (null));
  useEffect(() => {
    const opener = /** @type {HTMLElement | null} */ (document.activeElement);
    dialog.current?.showModal();
    return () => setTimeout(() => opener?.focus());
  }, []);
  return html`<dialog ref=${dialog} aria-label=${title} onClose=${close}><div class="stack"><h2>${title}</h2>${children}</div></dialog>`;
}
