// The key in use. It lives in the tab's session storage, and is never a cookie or part of a URL.

const tabs = new BroadcastChannel("classmark");
const SCOPES = ["consume", "submit", "teach", "admin"];
const HANDOVER_MILLISECONDS = 100;

export const secret = () => sessionStorage.getItem("key");

export const remember = (given) => sessionStorage.setItem("key", given);

export const forget = () => sessionStorage.removeItem("key");

/** Return whether a key has this scope or a higher one. */
export const allows = (key, scope) => SCOPES.indexOf(key.scope) >= SCOPES.indexOf(scope);

export function signOut() {
  tabs.postMessage({ signedOut: true });
  leave();
}

/** Ask the open tabs for the key, and wait briefly so that the sign-in form does not flash. */
export async function borrowFromOtherTabs() {
  tabs.postMessage({ wanted: true });
  await new Promise((resolve) => setTimeout(resolve, HANDOVER_MILLISECONDS));
}

/** Fires when a slow tab hands over the key after that wait. */
export const handovers = new EventTarget();

function leave() {
  forget();
  location.reload();
}

tabs.onmessage = ({ data }) => {
  if (data.wanted && secret()) tabs.postMessage({ secret: secret() });
  if (data.secret && !secret()) {
    remember(data.secret);
    handovers.dispatchEvent(new Event("key")); // a reload could miss a sign-out
  }
  if (data.signedOut) leave();
};
