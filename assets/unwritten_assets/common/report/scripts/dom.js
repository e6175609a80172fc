// Building the page. Text from the corpus only ever becomes text nodes.

export const byId = (id) => document.getElementById(id);

export const percent = (share) => `${100 * share}%`;

export const number = (count) => count.toLocaleString("en");

export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

/** Children that are false, null or "" are left out, and lists are spread. */
export function element(tag, properties = {}, ...children) {
  return fill(Object.assign(document.createElement(tag), properties), ...children);
}

export function fill(parent, ...children) {
  parent.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return parent;
}

export function button(label, key, onclick, properties = {}) {
  const title = key ? `Key: ${key}` : "";
  return element("button", { type: "button", title, onclick, ...properties }, label);
}

export const quiet = (...children) => element("span", { className: "quiet" }, ...children);

export const warning = (...children) => element("p", { className: "warning" }, ...children);

/** Users' text within a line of ours, which it must not reorder if it runs right to left. */
export const isolated = (...children) => element("bdi", {}, ...children);

/** A message of ours, with each quotation of users' text isolated. */
export const quoting = (message) =>
  message.split(/("[^"]*")/).map((part, k) => (k % 2 ? isolated(part) : part));

/** Shown in the status line, and read out by a screen reader. */
export function announce(message, isTrouble = false) {
  fill(byId("status"), message);
  byId("status").classList.toggle("trouble", isTrouble);
}

/** Calls `change` with the name and value of each field that is edited. The form is never sent. */
export function onFields(form, change) {
  form.oninput = ({ target }) => {
    const isUnticked = target.type === "checkbox" && !target.checked;
    change({ [target.name]: isUnticked ? "" : target.value });
  };
  form.onsubmit = (event) => event.preventDefault();
}
