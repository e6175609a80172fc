// An utterance's waveform and tiers. Choosing a word plays it, and opens it in the lexicon below.

import { address, move, visit } from "report/address.js";
import { clock } from "report/corpus.js";
import { announce, element, fill, isolated, quiet, warning } from "report/dom.js";
import { Entries } from "report/entry.js";
import { Player } from "report/player.js";
import { highlighted } from "report/search.js";
import { Timeline } from "report/timeline.js";
import { UNSURE_BELOW } from "report/words.js";

const HINT = "Click a word, or press →, to hear it and see it in the lexicon.";

export class SpeechPanel {
  constructor(item, detail, words) {
    Object.assign(this, { item, words, tiers: [], chosen: null, keys: {} });
    this.box = element("div", { className: "panel" });
    this.caption = element("p", { id: "chosen" });
    this.entries = new Entries({ isBrief: true });
    this.below = element(
      "section",
      { id: "word-panel", ariaLabel: "The chosen word" },
      this.caption,
      this.entries.box,
    );
    words.onChoose = (name) => this.choose(name);
    this.keys.w = () => {
      const [word] = words.entriesOf(words.namesOf(address.at));
      if (word) visit({ view: "words", word, wq: "" });
    };
    if (detail.audio) this.drawSound(detail);
    else fill(this.box, warning("It has no audio that can be read."));
  }

  around(texts, note) {
    return [texts, this.box, note, this.below];
  }

  drawSound(detail) {
    const trouble = element("div", { role: "alert" });
    const audio = element("audio", { preload: "auto" });
    this.player = new Player(audio, (message) => fill(trouble, warning(message))).open(
      detail.audio,
    );
    this.line = new Timeline(this.item, detail.seconds, this.player);
    const onclick = (event) => this.player.play(this.line.timeAt(event));
    this.line.add(
      null,
      element("div", { className: "track wave", onclick }, waveform(detail.peaks)),
    );
    for (const tier of detail.tiers) this.drawTier(tier);
    fill(this.box, this.line.bar, trouble, this.line.view, audio);
    Object.assign(this.keys, this.line.keys, {
      ArrowRight: () => this.step(1),
      ArrowLeft: () => this.step(-1),
      "Shift+ArrowDown": () => this.changeTier(1),
      "Shift+ArrowUp": () => this.changeTier(-1),
      Enter: () => (this.span ? this.choose(this.span.id) : this.player.play(0)),
    });
  }

  drawTier({ name, origin, lanes }) {
    const spans = lanes.map((lane) => lane.map((row) => this.drawSpan(name, row)));
    const tracks = spans.map((lane) =>
      element(
        "div",
        { className: "track" },
        lane.map((span) => span.node),
      ),
    );
    const heading = [element("b", {}, name), " ", element("span", { className: "origin" }, origin)];
    this.line.add(heading, ...tracks).dataset.tier = name;
    this.tiers.push(spans.flat().sort((one, other) => one.start - other.start));
    this.words.spans.push(...this.tiers.at(-1));
  }

  /** Several words that share a span have a confidence each. */
  drawSpan(tier, [position, start, end, label, confidence, names, isOwn]) {
    const id = `${tier}.${position}`;
    const rating = isOwn ? ", timed by you" : confidence && `, confidence ${confidence}`;
    const about = `${clock(this.item, start)}–${clock(this.item, end)} s${rating}`;
    const node = element("button", {
      type: "button",
      className: isOwn ? "word own" : "word",
      dir: "auto",
      tabIndex: -1,
      title: `${label}\n${about}`,
      onclick: () => this.choose(id),
    });
    const surest = Math.max(...confidence.split(" ").map(Number));
    node.classList.toggle("unsure", Boolean(confidence) && surest < UNSURE_BELOW);
    return { id, tier, start, end, label, names, about, node: this.line.place(node, start, end) };
  }

  get span() {
    return this.words.spanOf(address.at);
  }

  choose(name) {
    move({ id: this.item.id, at: name });
    const span = this.span;
    if (!span) return;
    announce([isolated(span.label), `, ${span.about}`]);
    this.player.play(span.start, span.end);
  }

  step(count) {
    const span = this.span;
    const tier = this.tiers.find((own) => own.includes(span)) ?? this.tiers[0] ?? [];
    const next = span ? (tier[tier.indexOf(span) + count] ?? span) : tier.at(count > 0 ? 0 : -1);
    if (next) this.choose(next.id);
  }

  changeTier(count) {
    const span = this.span;
    if (!span) return this.step(1);
    const tier = this.tiers[this.tiers.findIndex((own) => own.includes(span)) + count];
    const middle = (span.start + span.end) / 2;
    if (tier) this.choose((tier.find((own) => own.end > middle) ?? tier.at(-1)).id);
  }

  update(terms) {
    if (String(terms) !== this.terms) {
      for (const span of this.words.spans) fill(span.node, highlighted(span.label, terms));
    }
    this.terms = String(terms);
    const name = address.at ?? "";
    this.words.light(name);
    if (name === this.chosen) return;
    this.chosen = name;
    const span = this.span;
    if (span) this.line.reveal(span.start, span.end);
    const label = span?.label ?? this.words.written.get(name)?.label;
    const words = this.words.entriesOf(this.words.namesOf(name));
    const about = span ? `${span.tier}, ${span.about}` : "It has no times";
    const remark = words.length ? "" : " It leads to no word of the lexicon.";
    fill(
      this.caption,
      label ? [element("b", {}, isolated(label)), " ", quiet(`${about}.${remark}`)] : quiet(HINT),
    );
    this.entries.show(words);
  }

  close() {
    this.line?.close();
    this.entries.close();
  }
}

function waveform(peaks) {
  const heights = [...atob(peaks)].map((byte) => byte.charCodeAt(0) + 1);
  const top = heights.map((height, k) => `${k + 0.5},${-height}`);
  const bottom = heights.map((height, k) => `${k + 0.5},${height}`).reverse();
  const [svg, shape] = ["svg", "polygon"].map((tag) =>
    document.createElementNS("http://www.w3.org/2000/svg", tag),
  );
  svg.setAttribute("viewBox", `0 -256 ${heights.length} 512`);
  svg.setAttribute("preserveAspectRatio", "none");
  svg.setAttribute("aria-hidden", "true");
  shape.setAttribute("points", [...top, ...bottom].join(" "));
  svg.append(shape);
  return svg;
}
