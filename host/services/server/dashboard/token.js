// Kept for this tab alone: another program may serve pages from the same port later.

const KEY = "agentos-token";

export function storedToken() {
  return sessionStorage.getItem(KEY);
}

/** @param {string} token */
export function storeToken(token) {
  sessionStorage.setItem(KEY, token);
}

export function forgetToken() {
  sessionStorage.removeItem(KEY);
}

/** @param {string} link */
export function tokenIn(link) {
  return /#token=([^&\s]*)/.exec(link)?.[1];
}

/** Returns whether the address had a token. */
export function takeTokenFromAddress() {
  const token = tokenIn(location.hash);
  if (token === undefined) return false;
  storeToken(token);
  history.replaceState(null, "", location.pathname);
  return true;
}
