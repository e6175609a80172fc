// The main view: the list of items, beside the one that is open.

import { address, move, toItem, visit } from "report/address.js";
import { corpus, detailAtHand, items, loadDetail } from "report/corpus.js";
import { byId, element, fill, isolated, quiet, warning } from "report/dom.js";
import { matches, showFilters, wanted } from "report/filters.js";
import { ItemPane } from "report/item.js";
import { edited, onEdits } from "report/notebook.js";
import { movingKeys, Rows } from "report/rows.js";
import { fold, hasAll, highlighted } from "report/search.js";
import { UNSURE_BELOW } from "report/words.js";

const autoplay = byId("autoplay");
const rows = new Rows(byId("list"), { draw: drawRow, choose: (item) => open(item, visit) });

let terms = [];
let current = null;
let pane = null;
let opening = null;

const tag = (text, kind = "") => element("span", { className: `tag ${kind}` }, text);

function drawRow(item) {
  const text = (field) => edited(item, field) || item.texts[field];
  const isDraft = item.texts.draft && !text("transcription");
  const lines = [text("transcription") || item.texts.draft, text("translation"), item.texts.output];
  const shown = lines.filter(Boolean);
  const about = [item.id, item.speaker, item.split].filter(Boolean).join(" · ");
  const head = [
    element("span", { className: "about" }, highlighted(about, terms)),
    edited(item, "flag") && tag("flag", "alert"),
    edited(item, "note") && tag("note"),
    (edited(item, "transcription") || edited(item, "translation")) && tag("corrected", "own"),
    isDraft && tag("draft"),
    item.checks.length > 0 && tag("problem", "alert"),
    figure(item),
  ];
  // Else a row would not show why it was found.
  const unseen = terms.filter((term) => !hasAll(fold([about, ...shown].join("\n")), [term]));
  const onTiers = item.heard
    .split("\n")
    .filter((word) => unseen.some((term) => hasAll(fold(word), [term])));
  if (onTiers.length) shown.splice(1, 2, onTiers.join(" · "));
  return [
    element("div", { className: "head quiet" }, head),
    !shown.length && element("div", { className: "line quiet" }, "no text yet"),
    shown
      .slice(0, 2)
      .map((line) => element("div", { className: "line", dir: "auto" }, highlighted(line, terms))),
  ];
}

/** The error while the list goes by it, and else the confidence. */
function figure(item) {
  if (corpus.measures.includes(address.sort)) {
    return element("b", { title: address.sort }, item.errors[address.sort]?.toFixed(0));
  }
  if (item.confidence === null) return null;
  const className = item.confidence < UNSURE_BELOW ? "trouble" : "";
  return element("b", { className, title: "confidence" }, item.confidence.toFixed(2));
}

async function open(item, go = move) {
  if (!item || item === current) return;
  go(toItem(item.id));
  await opening;
  if (autoplay.checked && item === current) pane?.keys[" "]?.();
}

function show() {
  terms = wanted();
  showFilters();
  const item = address.id ? items.get(address.id) : matches()[0];
  rows.show(matches(), item);
  if (item && item === current) return pane?.update(terms);
  leave();
  current = item;
  if (!item) return fill(byId("detail"), nothing());
  const detail = detailAtHand(item);
  if (detail) return draw(item, detail);
  fill(byId("detail"), quiet("Loading…"));
  opening = loadDetail(item).then(
    (loaded) => item === current && !pane && draw(item, loaded),
    (error) => item === current && fill(byId("detail"), warning(error.message)),
  );
}

function draw(item, detail) {
  pane = new ItemPane(byId("detail"), item, detail);
  pane.update(terms);
  // So that the next one opens at once. If it is missing, that is said when it is opened.
  if (rows.neighbour(1)) loadDetail(rows.neighbour(1)).catch(() => {});
}

function nothing() {
  if (!address.id) return element("p", { className: "quiet" }, `No ${corpus.noun} matches.`);
  return warning(`This report has no ${corpus.noun} with the id `, isolated(address.id), ".");
}

function leave() {
  const closing = pane;
  pane = current = null;
  closing?.close();
}

/** A key of the open item. One that is pressed while the item loads waits for it. */
function forward(key) {
  return () => (pane ? pane.keys[key]?.() : opening?.then(() => pane?.keys[key]?.()));
}

const ITEM_KEYS = [" ", "Enter", "ArrowLeft", "ArrowRight", "Shift+ArrowUp", "Shift+ArrowDown"];
const keys = {
  ...Object.fromEntries([...ITEM_KEYS, ..."etfnwr+=-0[]"].map((key) => [key, forward(key)])),
  ...movingKeys((count) => open(rows.neighbour(count))),
  a: () => autoplay.click(),
};

onEdits(() => {
  rows.draw();
  pane?.showEdits();
});

export const reviewView = { show, leave, keys, list: byId("list"), search: byId("search") };
