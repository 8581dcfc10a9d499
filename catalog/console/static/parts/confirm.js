import { submitted, useAction } from '../hooks.js';
import { html, useState } from '../vendor/view.js';
import { Problem } from './feedback.js';
import { Dialog } from './frame.js';

/**
 * @typedef {object} Question
 * @property {string} label
 * @property {string} title
 * @property {boolean} [danger]
 * @property {(fields: Record<string, string>) => Promise<unknown>} act Gets the fields among the children.
 * @property {() => void} [done]
 * @property {Markup} children
 */

/** A button that asks before it acts. @param {Question & {look?: string}} props */
export function Confirm({ look, ...question }) {
  const [open, setOpen] = useState(false);
  return html`
    <button type="button" class=${look} onClick=${() => setOpen(true)}>${question.label}</button>
    ${open && html`<${Asking} ...${question} close=${() => setOpen(false)} />`}`;
}

/** @param {Question & {close: () => void}} props */
function Asking({ label, title, danger, act, done, children, close }) {
  const action = useAction(() => {
    close();
    done?.();
  });
  return html`
    <${Dialog} title=${title} close=${close}>
      <form class="stack" onSubmit=${submitted((fields) => action.run(() => act(fields)))}>
        ${children}
        <${Problem} error=${action.error} />
        <div class="row end">
          <button type="button" onClick=${close}>Cancel</button>
          <button class=${danger ? 'danger' : 'primary'} disabled=${action.busy}>${label}</button>
        </div>
      </form>
    <//>`;
}
