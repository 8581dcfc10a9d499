import { get, remove, signedOut } from './api.js';
import { useAction, useLoad } from './hooks.js';
import { SignIn } from './pages/sign-in.js';
import { awaited, Empty, Problem } from './parts/feedback.js';
import { Icon } from './parts/icon.js';
import { link, useRoute } from './route.js';
import { html, render, useEffect, useState } from './vendor/view.js';

/**
 * Each page is pages/ID.js, which is fetched when first shown. A user's first page
 * is the first that is for them.
 * @type {{id: string, title: string, needs?: 'pipelines' | 'administrator' | 'mail'}[]}
 */
const pages = [
  { id: 'pipelines', title: 'Pipelines', needs: 'pipelines' },
  { id: 'dashboards', title: 'Dashboards' },
  { id: 'catalog', title: 'Catalog' },
  { id: 'sql', title: 'SQL' },
  { id: 'ask', title: 'Ask' },
  { id: 'mail', title: 'Mail', needs: 'mail' },
  { id: 'people', title: 'People', needs: 'administrator' },
  { id: 'audit', title: 'Audit', needs: 'administrator' },
];

function App() {
  const route = useRoute();
  // Undefined until the service has said, and null for nobody.
  const [session, setSession] = useState(/** @type {Session | null | undefined} */ (undefined));
  useEffect(() => {
    addEventListener(signedOut, () => setSession(null));
    if (route.page !== 'sign-in') get('/session').then(setSession, () => setSession(null));
  }, []);
  if (route.page === 'sign-in' || session === null) {
    const code = route.page === 'sign-in' ? route.name : '';
    return html`<${SignIn} key=${code} code=${code} />`;
  }
  return session && html`<${Shell} session=${session} route=${route} />`;
}

/** @param {{session: Session, route: import('./route.js').Route}} props */
function Shell({ session, route }) {
  const offered = pages.filter((page) => !page.needs || session[page.needs]);
  const page = route.page ? offered.find(({ id }) => id === route.page) : offered[0];
  const signOut = useAction(() => {
    sessionStorage.clear();
    location.replace(location.pathname);
  });
  useEffect(() => {
    document.title = [page?.title, 'Sluice'].filter(Boolean).join(' · ');
    document.querySelector('main')?.focus();
  }, [page]);
  return html`
    <aside class="side">
      <a class="brand" href="#/"><img src="icon.svg" alt="" />Sluice</a>
      <nav aria-label="Pages">
        ${offered.map((each) => html`
          <a href=${link(each.id)} aria-current=${each === page ? 'page' : null}><${Icon} name=${each.id} />${each.title}</a>`)}
      </nav>
      <div class="who">
        <span class="clip" title=${session.name}>${session.name}</span>
        <button class="quiet" onClick=${() => signOut.run(() => remove('/session'))}>Sign out</button>
      </div>
    </aside>
    <main tabindex="-1">
      <${Problem} error=${signOut.error} />
      ${page ? html`<${Page} key=${page.id} id=${page.id} route=${route} />` : html`<${Empty}>There is no such page.<//>`}
    </main>`;
}

/** @param {{id: string, route: import('./route.js').Route}} props */
function Page({ id, route }) {
  const code = useLoad(() => import(`./pages/${id}.js`), []);
  return awaited(code, (module) => html`<${module.default} name=${route.name} params=${route.params} />`);
}

render(html`<${App} />`, document.body.appendChild(Object.assign(document.createElement('div'), { className: 'app' })));
