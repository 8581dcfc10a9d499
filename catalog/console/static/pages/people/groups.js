import { get, path, post, remove } from '../../api.js';
import { submitted, useAction, useLoad } from '../../hooks.js';
import { Confirm } from '../../parts/confirm.js';
import { awaited, Problem } from '../../parts/feedback.js';
import { list } from '../../parts/table.js';
import { html } from '../../vendor/view.js';

export function Groups() {
  /** @type {import('../../hooks.js').Loaded<[Group[], User[]]>} */
  const loaded = useLoad((signal) => Promise.all([get('/groups', signal), get('/users', signal)]), []);
  const action = useAction(loaded.reload);
  const add = submitted(({ group, member }, form) => action.run(async () => {
    await post(path`/groups/${group.trim()}/members`, { members: [member.trim()].filter(Boolean) });
    form.reset();
  }));
  /** @param {Group} group */
  const members = ({ name, members: all }) => all.map((member) => html`
    <span key=${member} class="chip">${member}
      <button class="quiet" aria-label="Remove ${member} from ${name}"
        onClick=${() => action.run(() => post(path`/groups/${name}/members/remove`, { members: [member] }))}>×</button>
    </span>`);
  /** @param {Group} group */
  const actions = ({ name }) => html`
    <${Confirm} look="quiet" label="Remove" title="Remove the group ${name}?" danger act=${() => remove(path`/groups/${name}`)} done=${loaded.reload}>
      <p>Its grants end at once. Its members stay users.</p>
    <//>`;
  /** @param {{name: string}[]} named */
  const options = (named) => named.map(({ name }) => html`<option value=${name} />`);
  return awaited(loaded, ([groups, users]) => html`
    <form class="card row fields" onSubmit=${add}>
      <label>Group, new or existing<input name="group" list="groups" autocomplete="off" required /></label>
      <label>Member<input name="member" list="members" autocomplete="off" /></label>
      <datalist id="groups">${options(groups)}</datalist>
      <datalist id="members">${options([...users, ...groups])}</datalist>
      <button class="primary" disabled=${action.busy}>Add</button>
    </form>
    <${Problem} error=${action.error} />
    ${list(groups, [['Name', (group) => group.name], ['Members', members, 'wrap'], ['', actions, 'actions']], null)}`);
}
