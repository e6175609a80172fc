// The report's data files. They are scripts, since a page on disk may fetch nothing else.

const loaded = new Map();
const loading = new Map();

// Each file is one call of this.
globalThis.reportData = (name, value) => loaded.set(name, value);

export const missing = (name) =>
  `${name} is missing or damaged. If there has been a run, reload the page. If the report was copied, copy its whole folder.`;

/** A file's address. One of an earlier run must not come from the browser's cache. */
export const uncached = (name) => `${name}?${Math.round(performance.timeOrigin)}`;

/** A file's value if it has been loaded. */
export const atHand = (name) => loaded.get(name);

export function forget(name) {
  loaded.delete(name);
  loading.delete(name);
}

export function load(name) {
  if (!loading.has(name)) loading.set(name, request(name));
  return loading.get(name);
}

function request(name) {
  return new Promise((resolve, reject) => {
    const script = document.createElement("script");
    const finish = () => {
      script.remove();
      if (loaded.has(name)) return resolve(loaded.get(name));
      loading.delete(name);
      reject(new Error(missing(name)));
    };
    document.head.append(
      Object.assign(script, { src: uncached(name), onload: finish, onerror: finish }),
    );
  });
}
