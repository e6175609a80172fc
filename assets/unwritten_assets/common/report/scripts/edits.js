// Flags, notes and corrections as data. review_files.py and reviewed.py are the other half.
// Each edit names those that it replaces, so any two sets of them merge by union.

import { recordingOf } from "report/corpus.js";

export const FORMAT = "unwritten-review";
export const VERSION = 1;
export const MAX_LENGTH = 10000;
export const TEXT_FIELDS = ["transcription", "translation"];

const FIELDS = [...TEXT_FIELDS, "flag", "note"];
const LEAST_SHARED = 0.8;

export const tidy = (text) => text.normalize("NFC").replace(/\s+/g, " ").trim();

export const newKey = () => crypto.getRandomValues(new BigUint64Array(1))[0].toString(36);

const compare = (one, other) => Number(one > other) - Number(one < other);

/** Those that no other replaces, each once, the oldest first. */
export function merged(edits) {
  const byAge = (one, other) => compare(one.at, other.at) || compare(one.key, other.key);
  const latest = [...new Map([...edits].sort(byAge).map((edit) => [edit.key, edit])).values()];
  const replaced = new Set(latest.flatMap((edit) => edit.replaces));
  return latest.filter((edit) => !replaced.has(edit.key)).sort(byAge);
}

export function placeOf(item) {
  const { name, size } = recordingOf(item);
  return { media: name, size, start_s: item.start, end_s: item.end, speaker: item.speaker };
}

/** Why an edit no longer fits its item, or "". */
export function misfit(edit, item) {
  if (!item) return "the corpus has no such item";
  const [then, now] = [edit.place, placeOf(item)];
  if (then.media !== now.media || then.size !== now.size) return "it was made on another recording";
  const starts = [then.start_s ?? 0, now.start_s ?? 0];
  const ends = [then.end_s ?? Infinity, now.end_s ?? Infinity];
  const shared = Math.min(...ends) - Math.max(...starts);
  if (shared < LEAST_SHARED * (Math.max(...ends) - Math.min(...starts))) {
    return "the item now has other times";
  }
  if (!TEXT_FIELDS.includes(edit.field)) return "";
  const text = tidy(item.texts[edit.field] ?? "");
  return [...edit.was, edit.value].map(tidy).includes(text) ? "" : "the corpus has since changed";
}

/** The contents of a saved file. What is wrong with one is thrown as an error. */
export function parsed(text) {
  let file = null;
  try {
    file = JSON.parse(text);
  } catch {
    // The same error follows as for any other foreign file.
  }
  if (file?.format !== FORMAT) throw new Error("it is no file saved from a report");
  if (file.version > VERSION) throw new Error("a newer Unwritten saved it");
  if (!areTexts(file.recordings) || !Array.isArray(file.edits) || !file.edits.every(isEdit)) {
    throw new Error("it is damaged");
  }
  return file;
}

const areTexts = (values) => Array.isArray(values) && values.every((v) => typeof v === "string");

function isEdit(edit) {
  const place = edit?.place;
  return (
    areTexts([edit?.key, edit?.item, edit?.value, edit?.at, place?.media, place?.speaker]) &&
    FIELDS.includes(edit.field) &&
    areTexts(edit.was) &&
    areTexts(edit.replaces) &&
    Number.isInteger(place.size) &&
    [place.start_s, place.end_s].every((time) => time === null || Number.isFinite(time))
  );
}
