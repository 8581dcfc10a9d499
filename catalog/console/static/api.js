// Calls the HTTP API as the user whose cookie the browser holds.

/** @typedef {{body?: unknown, signal?: AbortSignal, headers?: Record<string, string>}} Options */

export const prefix = 'api/v1';

/** Dispatched on the window when the service no longer knows the user. */
export const signedOut = 'signed-out';

/** A failure that the service reported, or the failure to reach it. */
export class ApiError extends Error {
  /** @param {string} code @param {string} message */
  constructor(code, message) {
    super(message);
    this.code = code;
  }
}

/**
 * Escapes each name in a path: path`/users/${name}`.
 * @param {TemplateStringsArray} parts @param {...(string | number)} names
 */
export const path = (parts, ...names) => String.raw(parts, ...names.map(encodeURIComponent));

/** @param {string} method @param {string} route @param {Options} options */
export async function open(method, route, { body, signal, headers }) {
  const response = await fetch(prefix + route, { method, signal, headers, body: JSON.stringify(body) }).catch(() => null);
  signal?.throwIfAborted();
  if (!response) throw new ApiError('unavailable', 'The service does not answer.');
  if (response.ok) return response;
  if (response.status === 401) dispatchEvent(new Event(signedOut));
  const failure = await response.json().catch(() => ({ code: 'unavailable', message: `The service answered ${response.status}.` }));
  throw new ApiError(failure.code, failure.message);
}

/** @param {string} method @param {string} route @param {Options} [options] @returns {Promise<any>} */
export async function call(method, route, options = {}) {
  const response = await open(method, route, options);
  return response.status === 204 ? null : JSON.parse(await response.text(), keepDigits);
}

/**
 * Keeps as written a number that JavaScript would round or spell otherwise.
 * @param {string} _ @param {unknown} value @param {{source: string}} [context]
 */
function keepDigits(_, value, context) {
  return typeof value === 'number' && context && String(value) !== context.source ? JSON.rawJSON(context.source) : value;
}

/** @param {string} route @param {AbortSignal} [signal] */
export const get = (route, signal) => call('GET', route, { signal });

/** @param {string} route @param {unknown} [body] @param {AbortSignal} [signal] */
export const post = (route, body, signal) => call('POST', route, { body, signal });

/** @param {string} route */
export const remove = (route) => call('DELETE', route);

/** @param {string} sql @param {unknown[]} [parameters] @param {AbortSignal} [signal] @returns {Promise<Result>} */
export const query = (sql, parameters, signal) => post('/sql/preview', { sql, parameters }, signal);

/** Splits a table's name. Only its last part can hold a dot. @param {string} name */
export function nameParts(name) {
  const [catalog, schema, ...rest] = name.split('.');
  return [catalog, schema, rest.join('.')];
}

/** Spells a table's name in SQL. @param {string} name */
export const quoted = (name) => nameParts(name).map((part) => `"${part.replaceAll('"', '""')}"`).join('.');
