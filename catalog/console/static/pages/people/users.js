import { get, path, post, remove } from '../../api.js';
import { moment } from '../../format.js';
import { submitted, useAction, useLoad } from '../../hooks.js';
import { Confirm } from '../../parts/confirm.js';
import { awaited, Problem } from '../../parts/feedback.js';
import { Dialog } from '../../parts/frame.js';
import { list } from '../../parts/table.js';
import { html, useState } from '../../vendor/view.js';

const day = 86400;

export function Users() {
  /** @type {import('../../hooks.js').Loaded<User[]>} */
  const loaded = useLoad((signal) => get('/users', signal), []);
  const [shown, show] = useState(/** @type {{user: string, secret?: string} | null} */ (null));
  const action = useAction(loaded.reload);
  const add = submitted(({ name, kind }, form) => action.run(async () => {
    const { token } = await post('/users', { name: name.trim(), service_account: kind === 'service' });
    form.reset();
    show({ user: name.trim(), secret: token });
  }));
  /** @param {User} user */
  const actions = ({ name }) => html`
    <button class="quiet" onClick=${() => show({ user: name })}>Tokens</button>
    <${Confirm} look="quiet" label="Remove" title="Remove ${name}?" danger act=${() => remove(path`/users/${name}`)} done=${loaded.reload}>
      <p>Their tokens, sessions and grants end at once.</p>
    <//>`;
  return html`
    <form class="card row fields" onSubmit=${add}>
      <label>Name<input name="name" autocomplete="off" required /></label>
      <label>Kind<select name="kind"><option value="user">User</option><option value="service">Service account</option></select></label>
      <button class="primary" disabled=${action.busy}>Add user</button>
    </form>
    <${Problem} error=${action.error} />
    ${awaited(loaded, (users) => list(users, [
      ['Name', (user) => user.name],
      ['Kind', (user) => user.kind],
      ['Groups', (user) => user.groups?.filter((group) => group !== 'users').join(', '), 'wrap'],
      ['', actions, 'actions'],
    ], null))}
    ${shown && html`<${Tokens} ...${shown} close=${() => show(null)} />`}`;
}

/** @param {{user: string, secret?: string, close: () => void}} props */
function Tokens({ user, secret: first, close }) {
  const route = path`/users/${user}/tokens`;
  /** @type {import('../../hooks.js').Loaded<Token[] | null>} */
  const loaded = useLoad((signal) => get(route, signal), []);
  const [secret, setSecret] = useState(first);
  const action = useAction(loaded.reload);
  const issue = submitted(({ days }) => action.run(async () => setSecret((await post(route, { lifetime_seconds: Number(days) * day })).token)));
  /** @param {Token} token */
  const revoke = ({ id }) => html`
    <${Confirm} look="quiet" label="Revoke" title="Revoke token ${id}?" danger act=${() => remove(`${route}/${id}`)} done=${loaded.reload}>
      <p>It stops working at once, and so do the sessions that it started.</p>
    <//>`;
  return html`
    <${Dialog} title="Tokens of ${user}" close=${close}>
      ${secret && html`
        <label class="notice">Copy this token now. It is never shown again.
          <input class="secret" readonly value=${secret} onFocus=${(/** @type {Event} */ event) => /** @type {HTMLInputElement} */ (event.target).select()} />
        </label>`}
      ${awaited(loaded, (tokens) => list(tokens ?? [], [
        ['Id', (token) => token.id],
        ['Issued', (token) => moment(token.created_at)],
        ['Expires', (token) => (token.expires_at ? moment(token.expires_at) : 'never')],
        ['', revoke, 'actions'],
      ], 'No tokens.'))}
      <${Problem} error=${action.error} />
      <form class="row end" onSubmit=${issue}>
        <select name="days" aria-label="Lifetime">
          <option value="90">For 90 days</option><option value="30">For 30 days</option><option value="1">For a day</option><option value="0">For ever</option>
        </select>
        <button disabled=${action.busy}>New token</button>
        <button type="button" class="primary" onClick=${close}>Done</button>
      </form>
    <//>`;
}
