import { get, post, query, quoted } from '../../api.js';
import { submitted, useAction, useLoad } from '../../hooks.js';
import { Confirm } from '../../parts/confirm.js';
import { awaited, Problem } from '../../parts/feedback.js';
import { list } from '../../parts/table.js';
import { html } from '../../vendor/view.js';

/** @param {{table: Table}} props */
export function Permissions({ table }) {
  const object = { name: table.name };
  const loaded = useLoad(async (signal) => {
    const [grants, readers] = await Promise.all([query(`SHOW GRANTS ON TABLE ${quoted(table.name)}`, [], signal), post('/access/who', object, signal)]);
    return { grants: /** @type {string[][]} */ (grants.rows), readers: /** @type {{user: string, reason: string}[]} */ (readers) };
  }, []);
  // Only administrators may list these. Others type a name.
  /** @type {import('../../hooks.js').Loaded<{name: string}[]>} */
  const principals = useLoad(async (signal) => (
    (await get('/session', signal)).administrator ? (await Promise.all([get('/groups', signal), get('/users', signal)])).flat() : []), []);
  const action = useAction(loaded.reload);
  const grant = submitted(({ principal, privilege }, form) => action.run(async () => {
    await post('/grants', { privileges: [privilege], object, principals: [principal.trim()] });
    form.reset();
  }));
  /** @param {string[]} row */
  const revoke = ([principal, privilege, type, name]) => html`
    <${Confirm} look="quiet" label="Revoke" title="Revoke ${privilege} from ${principal}?" danger done=${loaded.reload}
      act=${() => post('/grants/revoke', { privileges: [privilege], object: { type, name }, principals: [principal] })}>
      <p>This is the grant on ${name}. It ends with their next statement.</p>
    <//>`;
  return html`
    <form class="card row fields" onSubmit=${grant}>
      <label>Group or user<input name="principal" list="principals" autocomplete="off" required /></label>
      <datalist id="principals">${principals.data?.map(({ name }) => html`<option value=${name} />`)}</datalist>
      <label>Privilege<select name="privilege"><option>SELECT</option><option>MANAGE</option></select></label>
      <button class="primary" disabled=${action.busy}>Grant</button>
    </form>
    <${Problem} error=${action.error} />
    ${awaited(loaded, ({ grants, readers }) => html`
      <h2>Grants</h2>
      ${list(grants, [['To', (row) => row[0]], ['Privilege', (row) => row[1]], ['On', (row) => row[3]], ['', revoke, 'actions']], 'Nothing is granted.')}
      <h2>Who can read it</h2>
      ${list(readers, [['User', (reader) => reader.user], ['Why', (reader) => reader.reason, 'wrap']], 'Nobody.')}`)}`;
}
