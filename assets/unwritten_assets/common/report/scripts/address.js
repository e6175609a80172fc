// All that says what is shown lives in the address, so links, Back and a reload agree with it.

const REWRITE_MS = 300;
const listeners = [];
let rewrite = null;

export let address = read();

function read() {
  return Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
}

/** The address with these changes. An empty value removes its key. */
export function href(changes) {
  const pairs = Object.entries({ ...address, ...changes }).filter(([, value]) => value);
  return `#${new URLSearchParams(pairs)}`;
}

/** The changes that open an item, perhaps at one of its words. */
export const toItem = (id, at = "") => ({ view: "", id, at, problem: "" });

/** A step that Back undoes. */
export function visit(changes) {
  location.hash = href(changes);
  follow();
}

/** A small step, such as to the next item, which leaves no trail. */
export function move(changes) {
  const hash = href(changes);
  address = Object.fromEntries(new URLSearchParams(hash.slice(1)));
  write(hash);
  notify();
}

// Browsers refuse very frequent changes, as when an arrow key is held.
function write(hash) {
  clearTimeout(rewrite);
  try {
    history.replaceState(null, "", hash);
  } catch {
    // It is tried again below.
  }
  if ((location.hash || "#") !== hash) rewrite = setTimeout(write, REWRITE_MS, hash);
}

export function onAddress(listener) {
  listeners.push(listener);
}

function follow() {
  clearTimeout(rewrite);
  address = read();
  notify();
}

function notify() {
  for (const listener of listeners) listener();
}

addEventListener("hashchange", follow);
