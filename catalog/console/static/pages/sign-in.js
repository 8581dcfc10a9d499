import { call, post } from '../api.js';
import { submitted, useAction } from '../hooks.js';
import { Problem } from '../parts/feedback.js';
import { html, useEffect } from '../vendor/view.js';

/** Signs in with the code of a link, or else asks for a token. @param {{code: string}} props */
export function SignIn({ code }) {
  // Loading the page anew leaves nothing of the last user, and takes the code out of the history.
  const action = useAction(() => {
    sessionStorage.clear();
    if (location.hash.startsWith('#/sign-in')) history.replaceState(null, '', location.pathname);
    location.reload();
  });
  useEffect(() => {
    if (code) action.run(() => post('/session', { code }));
  }, []);
  /** @param {Record<string, string>} fields */
  const withToken = ({ token }) => action.run(async () => {
    await post('/session', await call('POST', '/session/codes', { headers: { Authorization: `Bearer ${token.trim()}` } }));
  });
  return html`
    <main class="sign-in">
      <form class="card stack" onSubmit=${submitted(withToken)}>
        <h1 class="brand"><img src="icon.svg" alt="" />Sluice</h1>
        <${Problem} error=${action.error} />
        <label>Token<input name="token" type="password" autocomplete="current-password" required autofocus /></label>
        <button class="primary" disabled=${action.busy}>Sign in</button>
        <p class="muted">An administrator can give you one. Or run <code>sluice console</code> for a link that signs you in.</p>
        ${code && action.error && html`<a href=${location.pathname}>I am already signed in</a>`}
      </form>
    </main>`;
}
