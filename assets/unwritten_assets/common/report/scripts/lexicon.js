// The view of the lexicon: the list of words, beside the one that is open.

import { address, move, visit } from "report/address.js";
import { byId, element, fill, number, onFields, quiet, warning } from "report/dom.js";
import { Entries, loadLexicon } from "report/entry.js";
import { movingKeys, Rows } from "report/rows.js";
import { fold, hasAll, highlighted, patterns } from "report/search.js";

const form = byId("word-filters");
const entries = new Entries({ isBrief: false });
const rows = new Rows(byId("word-list"), { draw, choose: ({ word }) => visit({ word }) });
const collator = new Intl.Collator();
const ORDERS = new Map([
  ["spelling", (one, other) => collator.compare(one.word, other.word)],
  ["likely", (one, other) => other.nLikely - one.nLikely],
]);

let terms = [];
let selection = { signature: null, found: [] };
let shown = null;

function draw(row) {
  const count = number(row.count) + (row.nLikely ? ` + ${number(row.nLikely)} likely` : "");
  const word = element("span", { className: "about", dir: "auto" }, highlighted(row.word, terms));
  return [
    element("div", { className: "head" }, word, quiet(count)),
    element("div", { className: "line", dir: "auto" }, highlighted(row.meaning, terms)),
  ];
}

function select(lexicon) {
  const signature = JSON.stringify([address.wq, address.wwhole, address.wsort]);
  if (signature === selection.signature) return selection.found;
  terms = patterns(address.wq, Boolean(address.wwhole));
  const found = [...lexicon.values()].filter((row) => {
    row.folded ??= fold(`${row.word}\n${row.meaning}`);
    return hasAll(row.folded, terms);
  });
  if (ORDERS.has(address.wsort)) found.sort(ORDERS.get(address.wsort));
  selection = { signature, found };
  return found;
}

async function show() {
  const { wq, wwhole, wsort } = form.elements;
  if (wq.value !== (address.wq ?? "")) wq.value = address.wq ?? "";
  wwhole.checked = Boolean(address.wwhole);
  wsort.value = address.wsort ?? "";
  const lexicon = await loadLexicon().catch((error) => {
    fill(byId("entry"), warning(error.message));
  });
  if (!lexicon || address.view !== "words") return;
  const found = select(lexicon);
  const word = address.word ?? found[0]?.word;
  byId("word-count").textContent = `${number(found.length)} of ${number(lexicon.size)}`;
  rows.show(found, lexicon.get(word));
  if (word === shown) return;
  shown = word;
  fill(byId("entry"), word ? entries.box : quiet("No word matches.")).scrollTop = 0;
  entries.show(word ? [word] : []);
}

function leave() {
  shown = null;
  entries.close();
}

onFields(form, (field) => move({ ...field, word: "" }));

const keys = {
  ...movingKeys((count) => move({ word: rows.neighbour(count)?.word })),
  ArrowRight: () => entries.step(1),
  ArrowLeft: () => entries.step(-1),
  " ": () => entries.step(0),
  Enter: () => entries.openChosen(),
};

export const lexiconView = { show, leave, keys, list: byId("word-list"), search: form.elements.wq };
