// The open item: what it is, what is wrong with it, its texts, and its sound or picture.

import { address } from "report/address.js";
import { clock, corpus, recordingOf } from "report/corpus.js";
import { element, fill, isolated, quiet, quoting, warning } from "report/dom.js";
import { Marks } from "report/marks.js";
import { SignPanel } from "report/sign.js";
import { SpeechPanel } from "report/speech.js";
import { Texts } from "report/texts.js";
import { Words } from "report/words.js";

export class ItemPane {
  constructor(box, item, detail) {
    const words = new Words(detail);
    this.words = words;
    this.problems = detail.problems.map(({ check, reason }) =>
      warning(element("b", {}, check), " ", quoting(reason)),
    );
    this.detail = detail;
    this.marks = new Marks(item);
    this.texts = new Texts(item, detail, words);
    this.panel = new (corpus.kind === "sign" ? SignPanel : SpeechPanel)(item, detail, words);
    this.keys = { ...this.panel.keys, ...this.texts.keys, ...this.marks.keys };
    fill(
      box,
      element("div", { className: "title" }, element("h2", {}, isolated(item.id)), this.marks.flag),
      element("p", { className: "quiet", id: "place" }, place(item, detail)),
      figures(item, detail),
      this.problems,
      this.marks.unused,
      this.panel.around(this.texts.box, this.marks.note),
    );
    box.scrollTop = 0;
  }

  /** Follows the search, and the word or problem that the address names. */
  update(terms) {
    const problem = this.detail.problems.findIndex((own) => own.key === address.problem);
    for (const [k, shown] of this.problems.entries())
      shown.classList.toggle("chosen", k === problem);
    this.texts.highlight(terms);
    this.panel.update(terms);
    const problems = problem < 0 ? this.detail.problems : [this.detail.problems[problem]];
    this.words.markOffending(problems);
  }

  showEdits() {
    this.marks.show();
    this.texts.showEdits();
  }

  close() {
    this.texts.close();
    this.panel.close();
  }
}

function place(item, detail) {
  const times = detail.seconds ? ` ${clock(item, 0)}–${clock(item, detail.seconds)} s` : "";
  const facts = [item.speaker, item.split].filter(Boolean).map((fact) => [" · ", isolated(fact)]);
  return [isolated(recordingOf(item).name), times, facts];
}

function figures(item, detail) {
  const named = Object.entries({ ...detail.scores, ...item.errors }).map(([name, value]) => [
    name,
    value.toFixed(0),
  ]);
  if (detail.outputConfidence) named.unshift(["model's confidence", detail.outputConfidence]);
  if (item.confidence !== null) named.unshift(["confidence", item.confidence.toFixed(2)]);
  const shown = named.map(([name, value]) =>
    element("span", {}, quiet(name), " ", element("b", {}, value)),
  );
  const reason = detail.review && element("span", { className: "reason" }, quoting(detail.review));
  return element("p", { className: "figures" }, shown, reason);
}
