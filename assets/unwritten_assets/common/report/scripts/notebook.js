// The user's edits: those that the project has taken in, and those that the browser keeps.
// Pages on disk share one storage, so a corpus is known by its name and by its recordings.

import { corpus, items } from "report/corpus.js";
import { announce } from "report/dom.js";
import {
  FORMAT,
  merged,
  misfit,
  newKey,
  parsed,
  placeOf,
  TEXT_FIELDS,
  VERSION,
} from "report/edits.js";

const PREFIX = `${FORMAT}:${corpus.name}:`;
const RECORDINGS_NOTED = 64;
const digests = new Set(corpus.recordings.map((recording) => recording.digest));
const noted = [...digests].sort().slice(0, RECORDINGS_NOTED);
const taken = new Set(corpus.edits.map((edit) => `${edit.key} ${edit.at}`));
const verdicts = new Map(corpus.verdicts);
const listeners = [];

let storageKey = PREFIX + noted[0];
let edits = [];
let byItem = new Map();
let unsaved = new Set();

export const isOfThisCorpus = (file) => file.recordings.some((digest) => digests.has(digest));

export const isTakenIn = (edit) => taken.has(`${edit.key} ${edit.at}`);

export const allEdits = () => edits;

export const countUnsaved = () => edits.filter((e) => unsaved.has(e.key) && !isTakenIn(e)).length;

export const editsOf = (item) => byItem.get(item.id) ?? [];

export function onEdits(listener) {
  listeners.push(listener);
}

/** Why an edit is not used, or "". Of two people's texts the later counts, but notes add up. */
export function whyUnused(edit) {
  const rivals = byItem.get(edit.item).filter((other) => other.field === edit.field && other.value);
  if (TEXT_FIELDS.includes(edit.field) && edit.value && rivals.at(-1).value !== edit.value) {
    return "it was also corrected later";
  }
  return verdicts.get(edit.key) ?? misfit(edit, items.get(edit.item));
}

/** A used correction that differs from the project's text has since been respelt in an export. */
function currentValue(edit, item) {
  return misfit(edit, item) ? (item.texts[edit.field] ?? "") : edit.value;
}

/** An item's flag, note or corrected text, or "". */
export function edited(item, field) {
  const used = editsOf(item).filter((e) => e.field === field && e.value && !whyUnused(e));
  return [...new Set(used.map((edit) => currentValue(edit, item)))].join("\n");
}

/** While one note is typed, its `key` stays the same, so that it is one edit. */
export function setEdited(item, field, value, key = newKey()) {
  const earlier = editsOf(item).filter((edit) => edit.field === field);
  // Only a text is retyped with the unused one in sight. A note that does not fit stays named.
  const replaced = earlier.filter((edit) => TEXT_FIELDS.includes(field) || !whyUnused(edit));
  const was = TEXT_FIELDS.includes(field) ? [item.texts[field] ?? ""] : [];
  replace(replaced, { key, item: item.id, field, value, was, place: placeOf(item) });
}

export function withdraw(edit) {
  replace([edit], { ...edit, key: newKey(), value: "" });
}

function replace(earlier, edit) {
  const was = new Set([...edit.was, ...earlier.flatMap((own) => own.was)]);
  const replaces = new Set(earlier.flatMap((own) => [own.key, ...own.replaces]));
  replaces.delete(edit.key);
  unsaved.add(edit.key);
  add([{ ...edit, was: [...was], replaces: [...replaces], at: new Date().toISOString() }]);
}

export function add(more) {
  adopt([...edits, ...stored().flatMap((file) => file.edits), ...more]);
  store();
}

export function asFile(own = edits) {
  return { format: FORMAT, version: VERSION, corpus: corpus.name, recordings: noted, edits: own };
}

export function markSaved() {
  unsaved = new Set();
  add([]);
}

function adopt(all) {
  edits = merged(all);
  byItem = new Map();
  for (const edit of edits) byItem.set(edit.item, [...(byItem.get(edit.item) ?? []), edit]);
  for (const listener of listeners) listener();
}

function stored() {
  const files = [];
  for (const key of storedKeys()) {
    try {
      const file = parsed(localStorage.getItem(key));
      if (!isOfThisCorpus(file)) continue;
      files.push(file);
      storageKey = key;
    } catch {
      // Perhaps a newer report's. It is left as it is.
      if (key === storageKey) storageKey += "+";
    }
  }
  return files;
}

function storedKeys() {
  try {
    return Object.keys(localStorage)
      .filter((key) => key.startsWith(PREFIX))
      .sort();
  } catch {
    return [];
  }
}

function store() {
  try {
    localStorage.setItem(storageKey, JSON.stringify({ ...asFile(), unsaved: [...unsaved] }));
  } catch {
    announce(
      "This browser will not keep your changes. Save them as a file before you leave.",
      true,
    );
    addEventListener("beforeunload", warnOfLoss);
  }
}

function warnOfLoss(event) {
  if (countUnsaved()) event.preventDefault();
}

function restore() {
  const files = stored();
  unsaved = new Set(files.flatMap((file) => file.unsaved ?? []));
  adopt([...corpus.edits, ...edits, ...files.flatMap((file) => file.edits)]);
}

restore();
// The report is open in another tab too.
addEventListener("storage", restore);
