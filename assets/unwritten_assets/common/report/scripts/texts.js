// An item's texts, with words to click, and the editor in which one is corrected.

import { href, toItem } from "report/address.js";
import { corpus } from "report/corpus.js";
import { announce, button, byId, element, fill, isolated, quiet } from "report/dom.js";
import { MAX_LENGTH, tidy } from "report/edits.js";
import { edited, editsOf, setEdited } from "report/notebook.js";
import { marked, matchedCharacters } from "report/search.js";

const LABELS = {
  output: "model",
  tried: "held-out draft",
  translation: corpus.kind === "sign" ? "reference" : "translation",
};

export class Texts {
  constructor(item, detail, words) {
    Object.assign(this, {
      item,
      detail,
      words,
      sentences: new Map(),
      slots: new Map(),
      editor: null,
    });
    const spoken = item.texts.draft ? "draft" : "transcription";
    const isSign = corpus.kind === "sign";
    const rows = isSign
      ? [
          this.row("translation", "translation", "e"),
          this.row("output"),
          this.row("gloss"),
          this.nearest(),
        ]
      : [
          this.row(spoken, "transcription", "e"),
          this.row("tried"),
          this.row("translation", "translation", "t"),
        ];
    this.box = element("dl", { className: "texts" }, rows);
    this.keys = {
      e: () => this.edit(isSign ? "translation" : "transcription"),
      t: () => this.edit("translation"),
    };
    this.showEdits();
  }

  /** `field` is what a correction of this text becomes, if it may be corrected. */
  row(role, field = "", key = "") {
    if (!field && !this.item.texts[role]) return null;
    const label = LABELS[role] ?? role;
    const sentence = element("div", { className: `sentence ${role}`, dir: "auto" });
    const slot = element("div");
    this.sentences.set(role, sentence);
    if (field) this.slots.set(field, { slot, sentence });
    const action = this.item.texts[role] ? "Correct" : "Write";
    const opener =
      field && button(action, key, () => this.edit(field), { ariaLabel: `${action} the ${label}` });
    return [
      element("dt", {}, label),
      element("dd", {}, element("div", {}, sentence, slot), opener),
    ];
  }

  nearest() {
    if (!this.detail.nearest) return null;
    const [id, text] = this.detail.nearest;
    const link = element("a", { href: href(toItem(id)) }, isolated(id));
    const said = element(
      "div",
      {},
      isolated(text),
      " ",
      quiet("the baseline, from the training clip ", link),
    );
    return [element("dt", {}, "nearest"), element("dd", {}, said)];
  }

  highlight(terms) {
    if (String(terms) === this.terms) return;
    this.terms = String(terms);
    for (const [role, sentence] of this.sentences) fill(sentence, this.withWords(role, terms));
  }

  /** The text just as it was typed, with an element around each of its words. */
  withWords(role, terms) {
    const text = this.item.texts[role] ?? "";
    const isMatched = matchedCharacters(text, terms);
    const nodes = [];
    let done = 0;
    for (const [label, name] of this.detail.words?.[role] ?? []) {
      const start = findWord(text, label, done);
      if (start < 0) continue;
      nodes.push(marked(text, isMatched, done, start));
      done = start + label.length;
      nodes.push(this.words.inText(name, label, marked(text, isMatched, start, done)));
    }
    return [nodes, marked(text, isMatched, done)];
  }

  showEdits() {
    for (const [field, { slot, sentence }] of this.slots) {
      if (this.editor?.field === field) continue;
      const text = edited(this.item, field);
      const isNew = Boolean(text) && text !== tidy(this.item.texts[field] ?? "");
      sentence.classList.toggle("replaced", isNew);
      fill(slot, isNew && element("div", { className: "sentence corrected", dir: "auto" }, text));
    }
  }

  edit(field) {
    this.close();
    const { texts } = this.item;
    const proposed = field === "transcription" ? texts.draft : texts.output;
    const first = edited(this.item, field) || texts[field] || proposed || "";
    const area = element("textarea", {
      id: "editor",
      rows: 2,
      dir: "auto",
      value: first,
      spellcheck: false,
      autocapitalize: "off",
      maxLength: MAX_LENGTH,
      ariaLabel: `Your ${field}`,
      onkeydown: (event) => this.onKey(event),
    });
    const actions = [
      button("Keep as my text", "Enter", () => this.finish(true), { className: "main" }),
      button("Cancel", "Escape", () => this.finish(false)),
      quiet("Ctrl+Enter plays"),
    ];
    this.editor = { field, area, first };
    fill(this.slots.get(field).slot, area, element("div", { className: "bar" }, actions));
    for (const name of ["pagehide", "saving"]) {
      addEventListener(name, () => this.close(), { once: true });
    }
    area.focus();
    area.setSelectionRange(first.length, first.length);
  }

  onKey(event) {
    if (event.isComposing || event.ctrlKey || event.metaKey) return;
    if (event.key !== "Enter" && event.key !== "Escape") return;
    event.preventDefault();
    event.stopPropagation();
    this.finish(event.key === "Enter");
  }

  finish(keeps) {
    this.end(keeps);
    byId("list").focus({ preventScroll: true });
  }

  /** What was typed is not lost by leaving, but a draft is never kept just for being opened. */
  close() {
    if (this.editor) this.end(this.editor.area.value !== this.editor.first);
  }

  end(keeps) {
    const { field, area } = this.editor;
    const text = tidy(area.value);
    const hasEdits = editsOf(this.item).some((edit) => edit.field === field && edit.value);
    this.editor = null;
    if (keeps && (hasEdits || (text && text !== tidy(this.item.texts[field] ?? "")))) {
      announce(text ? `Kept as your ${field}.` : "The correction is withdrawn.");
      setEdited(this.item, field, text);
    }
    this.showEdits();
  }
}

/** Where a word next stands, not within a longer one if that can be helped. */
function findWord(text, word, from) {
  const first = text.indexOf(word, from);
  // In a script without spaces, every word is within a longer one.
  if (first === from) return first;
  const isLetter = (character = "") => /[\p{L}\p{M}]/u.test(character);
  for (let k = first; k >= 0; k = text.indexOf(word, k + 1)) {
    if (!isLetter(text[k - 1])) return k;
  }
  return first;
}
