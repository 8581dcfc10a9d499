import { ApiError } from './api.js';
import { useEffect, useRef, useState } from './vendor/view.js';

/**
 * @template T
 * @typedef {{data?: T, error?: Error, reload: () => void}} Loaded
 */

/**
 * Loads data whenever the keys change, and again every so many milliseconds.
 * Loads never overlap, and none starts while the tab is hidden. While the service
 * is away the last data stays; a refusal takes it off the page.
 * @template T
 * @param {(signal: AbortSignal, previous?: T) => Promise<T>} load Gets what it last gave for these keys.
 * @param {unknown[]} keys
 * @param {number | ((data?: T) => number)} [every] Zero loads once.
 * @returns {Loaded<T>}
 */
export function useLoad(load, keys, every = 0) {
  const [state, setState] = useState(/** @type {{data?: T, error?: Error}} */ ({}));
  const [round, setRound] = useState(0);
  useEffect(() => {
    const stop = new AbortController();
    /** @type {T | undefined} */
    let data;
    (async () => {
      while (!stop.signal.aborted) {
        const started = performance.now();
        try {
          data = await load(stop.signal, data);
          if (!stop.signal.aborted) setState({ data });
        } catch (failure) {
          const error = /** @type {Error} */ (failure);
          const passing = error instanceof ApiError && error.code === 'unavailable';
          if (!stop.signal.aborted) setState((old) => ({ data: passing ? old.data : undefined, error }));
          if (!passing) return;
        }
        const interval = typeof every === 'number' ? every : every(data);
        if (!interval) return;
        // A slow load rests as long as it took, which leaves the machine to the streams.
        const took = performance.now() - started;
        await new Promise((wake) => setTimeout(wake, Math.max(interval - took, took)));
        if (document.hidden) await new Promise((wake) => document.addEventListener('visibilitychange', wake, { once: true }));
      }
    })();
    return () => stop.abort();
  }, [...keys, round]);
  return { ...state, reload: () => setRound((n) => n + 1) };
}

/**
 * Runs what a user asks for, and keeps why it failed. Leaving the page does not cancel it.
 * @param {() => void} [done] Called after each success.
 */
export function useAction(done) {
  const [state, setState] = useState(/** @type {{busy: boolean, error?: Error}} */ ({ busy: false }));
  /** @param {() => Promise<unknown>} act */
  async function run(act) {
    const pressed = /** @type {HTMLElement | null} */ (document.activeElement);
    setState({ busy: true });
    try {
      await act();
      setState({ busy: false });
      done?.();
    } catch (error) {
      setState({ busy: false, error: /** @type {Error} */ (error) });
    }
    // A button that was disabled meanwhile has lost the keyboard's focus.
    setTimeout(() => document.activeElement === document.body && pressed?.focus({ preventScroll: true }));
  }
  return { ...state, run };
}

/**
 * Runs one request at a time for its answer. A new one, cancel and leaving the page each end it.
 * @template T
 */
export function useRequest() {
  const [state, setState] = useState(/** @type {{busy?: boolean, data?: T, error?: Error}} */ ({}));
  const stop = useRef(new AbortController());
  useEffect(() => () => stop.current.abort(), []);
  /** @param {(signal: AbortSignal) => Promise<T>} request */
  async function start(request) {
    stop.current.abort();
    const { signal } = (stop.current = new AbortController());
    setState({ busy: true });
    const outcome = await request(signal).then((data) => ({ data }), (error) => ({ error }));
    if (!signal.aborted) setState(outcome);
  }
  function cancel() {
    stop.current.abort();
    setState({});
  }
  return { ...state, start, cancel };
}

/** Makes a form's submit handler. @param {(fields: Record<string, string>, form: HTMLFormElement) => void} use */
export const submitted = (use) => (/** @type {SubmitEvent} */ event) => {
  event.preventDefault();
  const form = /** @type {HTMLFormElement} */ (event.currentTarget);
  use(/** @type {Record<string, string>} */ (Object.fromEntries(new FormData(form))), form);
};

/** Makes a field's input handler. @param {(value: string) => void} use */
export const typed = (use) => (/** @type {Event} */ event) => use(/** @type {HTMLInputElement} */ (event.currentTarget).value);
