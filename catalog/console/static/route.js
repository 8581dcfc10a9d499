// A page's address is in the fragment, such as #/pipelines/shop?tab=events.
import { useEffect, useState } from './vendor/view.js';

/** @typedef {{page: string, name: string, params: Record<string, string>}} Route */

/** @returns {Route} */
function current() {
  const address = new URL(`sluice://console/${location.hash.replace(/^#\/?/, '')}`);
  const [, page, name = ''] = address.pathname.split('/');
  const params = Object.fromEntries(address.searchParams);
  try {
    return { page, name: decodeURIComponent(name), params };
  } catch {
    return { page, name, params }; // a damaged link names nothing, which its page says
  }
}

export function useRoute() {
  const [route, setRoute] = useState(current);
  useEffect(() => {
    const update = () => setRoute(current());
    addEventListener('hashchange', update);
    update();
    return () => removeEventListener('hashchange', update);
  }, []);
  return route;
}

/** @param {string} page @param {string} [name] @param {Record<string, string>} [params] Empty ones are left out. */
export function link(page, name = '', params = {}) {
  const search = String(new URLSearchParams(Object.entries(params).filter(([, value]) => value)));
  return `#/${page}${name && '/'}${encodeURIComponent(name)}${search && '?'}${search}`;
}

/** Links to this page with some parameters changed. @param {Record<string, string>} params */
export function linkHere(params) {
  const route = current();
  return link(route.page, route.name, { ...route.params, ...params });
}
