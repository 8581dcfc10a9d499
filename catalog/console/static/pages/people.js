import { Heading, Tabs } from '../parts/frame.js';
import { html } from '../vendor/view.js';
import { Groups } from './people/groups.js';
import { Users } from './people/users.js';

/** @param {import('../route.js').Route} props */
export default function People({ params }) {
  return html`
    <${Heading} title="People" note="Users, their tokens, and groups" />
    <${Tabs} param="tab" params=${params} views=${{ users: () => html`<${Users} />`, groups: () => html`<${Groups} />` }} />`;
}
