// The corpus and its items. The page has loaded items.js before any module runs.

import { atHand, load } from "report/data.js";

export const corpus = globalThis.reportCorpus;

export const items = new Map(corpus.items.map((item) => [item.id, item]));

export const recordingOf = (item) => corpus.recordings[item.recording];

/** A time within an item, on the clock of its recording. */
export const clock = (item, seconds) => ((item.start ?? 0) + seconds).toFixed(2);

const detailFile = (item) => `details/${item.file}.js`;

export const detailAtHand = (item) => atHand(detailFile(item))?.[item.row];

export const loadDetail = async (item) => (await load(detailFile(item)))[item.row];
