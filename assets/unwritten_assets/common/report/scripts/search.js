// Finding and highlighting words. A typed letter must have the marks that were typed, and may have
// more: "oro" and "ọrọ" both find "ọ̀rọ̀", but "ọ́rọ́" does not.

import { element } from "report/dom.js";

const APOSTROPHES = /[’‘ʼʻʾʿ`´′ꞌ]/gu;
const INVISIBLE = /\p{Cf}|\u0640/gu;
const LETTER = "[\\p{L}\\p{M}\\p{N}]";
const CLUSTER = /\P{M}\p{M}*|\p{M}+/gu;

export function fold(text) {
  const lowered = text.toLowerCase().replaceAll("ς", "σ");
  return lowered.replace(APOSTROPHES, "'").replace(INVISIBLE, "").normalize("NFD");
}

const escaped = (text) => text.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");

/** A pattern over folded text for each word, or phrase in quotation marks, of a query. */
export function patterns(query = "", areWhole = false) {
  const terms = [...fold(query).matchAll(/"([^"]+)"|[^\s"]+/g)];
  return terms.map(([word, phrase]) => pattern(phrase ?? word, areWhole));
}

function pattern(term, isWhole) {
  const letters = term.match(/\P{Mn}\p{Mn}*|\p{Mn}+/gu).map(([letter, ...marks]) => {
    const required = marks.map((mark) => `(?=\\p{Mn}*${mark})`).join("");
    return `${escaped(letter)}${required}\\p{Mn}*`;
  });
  const source = letters.join("");
  // An apostrophe between letters is a letter, so "ma" is no whole word of "ma'a".
  return new RegExp(isWhole ? `(?<!${LETTER}'?)${source}(?!'?${LETTER})` : source, "gu");
}

export const hasAll = (folded, wanted) => wanted.every((own) => folded.search(own) >= 0);

/** For each character of a text, whether it is part of a match. No mark is cut from its letter. */
export function matchedCharacters(text, wanted) {
  const isMatched = new Array(text.length).fill(false);
  if (!wanted.length) return isMatched;
  const sources = [];
  let folded = "";
  for (const { 0: cluster, index } of text.matchAll(CLUSTER)) {
    folded += fold(cluster);
    while (sources.length < folded.length) sources.push([index, index + cluster.length]);
  }
  for (const { 0: found, index } of wanted.flatMap((own) => [...folded.matchAll(own)])) {
    isMatched.fill(true, sources[index][0], sources[index + found.length - 1][1]);
  }
  return isMatched;
}

/** A stretch of a text as nodes, with `mark` around what `matchedCharacters` gave. */
export function marked(text, isMatched, start = 0, end = text.length) {
  const nodes = [];
  let from = start;
  for (let k = start + 1; k <= end; k++) {
    if (k < end && isMatched[k] === isMatched[from]) continue;
    const piece = text.slice(from, k);
    nodes.push(isMatched[from] ? element("mark", {}, piece) : piece);
    from = k;
  }
  return nodes;
}

export const highlighted = (text, wanted) => marked(text, matchedCharacters(text, wanted));
