// The view of all flags, notes and corrections, and saving and loading them as a file.

import { address, href, toItem } from "report/address.js";
import { corpus, items } from "report/corpus.js";
import { announce, button, byId, counted, element, fill, isolated, number } from "report/dom.js";
import { parsed } from "report/edits.js";
import * as notebook from "report/notebook.js";

const MOST_SHOWN = 500;
const MINUTE_MS = 60_000;
const MOST_BYTES = 64 * 2 ** 20;

/** Under one name a browser would number later files, and the oldest would be taken in again. */
function fileName() {
  const now = new Date();
  const local = new Date(now - now.getTimezoneOffset() * MINUTE_MS).toISOString();
  const stamp = local.slice(0, local.indexOf(".")).replace("T", "-").replaceAll(":", "");
  return `${corpus.name}-review-${stamp}.json`;
}

export function save() {
  // An open editor keeps what has been typed into it.
  dispatchEvent(new Event("saving"));
  const text = JSON.stringify(notebook.asFile(), null, 1);
  const url = URL.createObjectURL(new Blob([text], { type: "application/json" }));
  const download = fileName();
  element("a", { href: url, download }).click();
  notebook.markSaved();
  announce(`Saved as ${download}. To take it into the project: unwritten correct FILE`);
}

async function loadFile(file) {
  try {
    if (file.size > MOST_BYTES) throw new Error("it is too large to be a file saved from a report");
    const saved = parsed(await file.text());
    if (!notebook.isOfThisCorpus(saved)) throw new Error("it is from another corpus");
    const known = new Set(notebook.allEdits().map((edit) => edit.key));
    announce("");
    notebook.add(saved.edits);
    const added = notebook.allEdits().filter((edit) => !known.has(edit.key));
    announce(`Merged ${counted(added.length, "new change")} from ${file.name}.`);
  } catch (error) {
    announce(`${file.name} was not loaded: ${error.message}.`, true);
  }
}

function state(edit) {
  const why = notebook.whyUnused(edit);
  if (why) return element("span", { className: "trouble" }, `Not used: ${why}`);
  return notebook.isTakenIn(edit) ? "In the project" : "Not yet in the project";
}

function row(edit) {
  const name = isolated(edit.item);
  const cells = [
    items.has(edit.item) ? element("a", { href: href(toItem(edit.item)) }, name) : name,
    edit.field,
    element("div", { dir: "auto", className: "written" }, edit.value),
    state(edit),
    button("Withdraw", "", () => notebook.withdraw(edit)),
  ];
  return element(
    "tr",
    {},
    cells.map((cell) => element("td", {}, cell)),
  );
}

function show() {
  const edits = notebook.allEdits().filter((edit) => edit.value);
  const unused = edits.filter(notebook.whyUnused);
  const used = edits.filter((edit) => !notebook.whyUnused(edit)).reverse();
  fill(byId("change-rows"), [...unused, ...used.slice(0, MOST_SHOWN)].map(row));
  byId("change-table").hidden = !edits.length;
  const parts = [edits.length ? `${counted(edits.length, "change")}.` : "No changes yet."];
  if (unused.length) parts.push(`Not used: ${number(unused.length)}.`);
  if (used.length > MOST_SHOWN) parts.push(`The latest ${MOST_SHOWN} of the others are listed.`);
  byId("change-count").textContent = parts.join(" ");
}

function update() {
  const count = notebook.countUnsaved();
  byId("save").textContent = count ? `Save ${counted(count, "change")}` : "Save";
  byId("save").classList.toggle("main", count > 0);
  if (address.view === "changes") show();
}

byId("save").onclick = save;
byId("load").onclick = () => byId("load-file").click();
byId("load-file").onchange = async ({ target }) => {
  for (const file of [...target.files]) await loadFile(file);
  target.value = "";
};
notebook.onEdits(update);
update();

export const changesView = { show, keys: {} };
