import { get, path, prefix } from '../api.js';
import { moment } from '../format.js';
import { useLoad } from '../hooks.js';
import { awaited, Empty } from '../parts/feedback.js';
import { Heading } from '../parts/frame.js';
import { link } from '../route.js';
import { html, useEffect } from '../vendor/view.js';

/** @param {import('../route.js').Route} props */
export default function MailPage({ name }) {
  /** @type {import('../hooks.js').Loaded<Mail[]>} */
  const loaded = useLoad((signal) => get('/mail', signal), [], 3000);
  const newest = loaded.data?.[0]?.id;
  useEffect(() => {
    if (!name && newest) location.replace(link('mail', newest));
  }, [name, newest]);
  return html`
    <${Heading} title="Mail" note="The latest that the local stack's mail catcher holds. None of it has left this machine." />
    ${awaited(loaded, (mails) => {
      if (mails.length === 0) return html`<${Empty}>No mail has been caught.<//>`;
      const chosen = mails.find(({ id }) => id === name);
      return html`
        <div class="mailbox">
          <nav class="card" aria-label="Messages">
            ${mails.map((mail) => html`
              <a key=${mail.id} href=${link('mail', mail.id)} aria-current=${mail === chosen ? 'true' : null}>
                <span class="row spread"><strong class="clip">${mail.to?.join(', ')}</strong><span class="muted">${moment(mail.received)}</span></span>
                <span class="clip muted">${mail.subject}</span>
              </a>`)}
          </nav>
          ${name && html`
            <article class="card stack">
              ${chosen && html`<div><h2>${chosen.subject}</h2><p class="muted">From ${chosen.from} to ${chosen.to?.join(', ')}</p></div>`}
              <iframe key=${name} title="The message" sandbox="" src=${prefix + path`/mail/${name}`}></iframe>
            </article>`}
        </div>`;
    })}`;
}
