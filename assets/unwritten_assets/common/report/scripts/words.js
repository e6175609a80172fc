// The words of the open item, in its texts and on its tiers, and which of them go together.
// A word's `name`, such as "s3", is the same wherever it is shown.

import { element } from "report/dom.js";

export const UNSURE_BELOW = 0.5;

export class Words {
  constructor(detail) {
    this.links = detail.links ?? [];
    this.entries = new Map(detail.entries ?? []);
    this.unsure = new Set(detail.unsure ?? []);
    this.spans = [];
    this.written = new Map();
    this.onChoose = () => {};
  }

  inText(name, label, contents) {
    const node = element(
      "span",
      { className: "token", onclick: () => this.onChoose(name) },
      contents,
    );
    node.classList.toggle("unsure", this.unsure.has(name));
    this.written.set(name, { node, label, names: [name] });
    return node;
  }

  get all() {
    return [...this.written.values(), ...this.spans];
  }

  /** The first span of a word. A span of its own goes by its `id`. */
  spanOf(name) {
    return (
      this.spans.find((span) => span.id === name) ??
      this.spans.find((span) => span.names.includes(name))
    );
  }

  /** The words that a name or an id stands for. A phone stands for the word that it lies in. */
  namesOf(name) {
    const span = this.spans.find((own) => own.id === name);
    if (!span) return name ? [name] : [];
    if (span.names.length) return span.names;
    const middle = (span.start + span.end) / 2;
    const around = this.spans.filter((own) => own.start <= middle && middle < own.end);
    return around.find((own) => own.names.some((word) => this.entries.has(word)))?.names ?? [];
  }

  linkedTo(names) {
    const touching = this.links.filter((link) => link.some((name) => names.includes(name)));
    return touching.flat().filter((name) => !names.includes(name));
  }

  /** The lexicon's words for these. A word of the translation has those that it translates. */
  entriesOf(names) {
    const known = (own) => own.filter((name) => this.entries.has(name));
    const chosen = known(names).length ? known(names) : known(this.linkedTo(names));
    return [...new Set(chosen.map((name) => this.entries.get(name)))];
  }

  light(name) {
    const names = this.namesOf(name);
    const linked = this.linkedTo(names);
    for (const { node, id, names: own } of this.all) {
      const isChosen = (id && id === name) || own.some((word) => names.includes(word));
      node.classList.toggle("chosen", isChosen);
      node.classList.toggle("linked", !isChosen && own.some((word) => linked.includes(word)));
    }
  }

  /** Each problem has the names of the words, and the times of the spans, that it is about. */
  markOffending(problems) {
    const names = problems.flatMap((problem) => problem.names ?? []);
    const ids = problems.flatMap((problem) => problem.ids ?? []);
    for (const { node, names: own } of this.written.values()) {
      node.classList.toggle("offending", names.includes(own[0]));
    }
    for (const { node, id } of this.spans) node.classList.toggle("offending", ids.includes(id));
  }
}
