// Which items are listed, and in what order. Each control sets the address's key of its name.

import { address, move } from "report/address.js";
import { corpus, recordingOf } from "report/corpus.js";
import { byId, element, number, onFields } from "report/dom.js";
import { TEXT_FIELDS } from "report/edits.js";
import { edited, editsOf } from "report/notebook.js";
import { fold, hasAll, patterns } from "report/search.js";

const form = byId("filters");
const collator = new Intl.Collator(undefined, { numeric: true });
const ERROR_LIMITS = [0, 25, 50];

const isCorrected = (item) => TEXT_FIELDS.some((field) => edited(item, field));
const MARKS = {
  flagged: (item) => edited(item, "flag"),
  "with a note": (item) => edited(item, "note"),
  corrected: isCorrected,
  "drafts to correct": (item) => item.texts.draft && !edited(item, "transcription"),
  untouched: (item) => !editsOf(item).some((edit) => edit.value),
};

const TESTS = {
  below: (item, limit) => item.confidence !== null && item.confidence < Number(limit),
  error: (item, choice) => {
    const [measure, limit] = choice.split(" over ");
    return item.errors[measure] > Number(limit);
  },
  check: (item, check) => (check === "any" ? item.checks.length : item.checks.includes(check)),
  speaker: (item, speaker) => item.speaker === speaker,
  split: (item, split) => item.split === split,
  recording: (item, name) => recordingOf(item).name === name,
  mark: (item, mark) => Object.hasOwn(MARKS, mark) && MARKS[mark](item),
};

// The lowest comes first, and an item with no value last.
const ORDERS = new Map([
  ["confidence", (item) => item.confidence],
  ["surest", (item) => (item.confidence === null ? null : -item.confidence)],
  ...corpus.measures.map((name) => [
    name,
    (item) => (name in item.errors ? -item.errors[name] : null),
  ]),
  ["problems", (item) => -item.checks.length],
  ["speaker", (item) => item.speaker || null],
  ["split", (item) => item.split || null],
  ["recording", (item) => recordingOf(item).name],
]);

const KEYS = ["q", "whole", "sort", ...Object.keys(TESTS)];
export const NO_FILTERS = Object.fromEntries(KEYS.map((key) => [key, ""]));

export const wanted = () => patterns(address.q, Boolean(address.whole));

function searchable(item) {
  const about = [item.id, item.speaker, item.split, item.heard];
  item.folded ??= fold([...about, ...Object.values(item.texts)].join("\n"));
  const own = editsOf(item).map((edit) => fold(edit.value));
  return own.length ? [item.folded, ...own].join("\n") : item.folded;
}

function compare(one, other) {
  if (one === null || other === null) return Number(one === null) - Number(other === null);
  return typeof one === "string" ? collator.compare(one, other) : one - other;
}

function select(chosen) {
  const terms = patterns(chosen.q, Boolean(chosen.whole));
  const tests = Object.entries(TESTS).filter(([key]) => chosen[key]);
  const found = corpus.items.filter(
    (item) =>
      tests.every(([key, test]) => test(item, chosen[key])) &&
      (!terms.length || hasAll(searchable(item), terms)),
  );
  const order = ORDERS.get(chosen.sort);
  return order ? found.sort((one, other) => compare(order(one), order(other))) : found;
}

let last = { signature: null, found: [] };

/** Kept until a filter changes, so that an item does not vanish as it is corrected. */
export function matches(chosen = address) {
  const signature = JSON.stringify(KEYS.map((key) => chosen[key] ?? ""));
  if (signature !== last.signature) last = { signature, found: select(chosen) };
  return last.found;
}

export function showFilters() {
  for (const key of KEYS) {
    const control = form.elements[key];
    const value = address[key] ?? "";
    if (control.type === "checkbox") control.checked = Boolean(value);
    else if (control.value !== value) control.value = value;
  }
  const active = Object.keys(TESTS).filter((key) => address[key]).length;
  byId("filter-title").textContent = active ? `Filters (${active})` : "Filters";
  byId("clear").hidden = !active && !address.q;
  byId("count").textContent = `${number(matches().length)} of ${number(corpus.items.length)}`;
}

/** The item stays open if it still matches, except that a new order starts from its top. */
function change(changes) {
  const stays =
    !("sort" in changes) &&
    matches({ ...address, ...changes }).some((item) => item.id === address.id);
  move(stays ? changes : { ...changes, id: "", at: "", problem: "" });
}

/** `choices` are values, or pairs of a value and its label. A control with no choice is hidden. */
function offer(key, choices, least = 1) {
  const control = form.elements[key];
  control.closest("label").hidden = choices.length < least;
  for (const choice of choices) {
    const [value, label] = Array.isArray(choice) ? choice : [choice, choice];
    control.append(element("option", { value }, label));
  }
}

function distinct(read) {
  return [...new Set(corpus.items.flatMap(read))].filter(Boolean).sort(collator.compare);
}

const isRated = corpus.items.some((item) => item.confidence !== null);
const hasDrafts = corpus.items.some((item) => item.texts.draft);
const checks = distinct((item) => item.checks);
const limits = isRated ? ["1", "0.9", "0.7", "0.5", "0.3"] : [];
offer("sort", [
  ...(isRated
    ? [
        ["confidence", "least sure first"],
        ["surest", "surest first"],
      ]
    : []),
  ...corpus.measures.map((name) => [name, `highest ${name} first`]),
  ["problems", "most problems first"],
  ["speaker", corpus.person],
  "split",
  "recording",
]);
offer(
  "below",
  limits.map((limit) => [limit, `under ${limit}`]),
);
offer(
  "error",
  corpus.measures.flatMap((name) => ERROR_LIMITS.map((n) => `${name} over ${n}`)),
);
offer("check", [["any", "any problem"], ...checks], 2);
offer(
  "speaker",
  distinct((item) => item.speaker),
);
offer(
  "split",
  distinct((item) => item.split),
);
offer(
  "recording",
  distinct((item) => recordingOf(item).name),
  2,
);
offer(
  "mark",
  Object.keys(MARKS).filter((mark) => hasDrafts || mark !== "drafts to correct"),
);

onFields(form, change);
byId("clear").onclick = () => move({ ...NO_FILTERS, sort: address.sort });
