// The encoder's inter-scale attention: how much each segment gets, and which ones a frame draws on.

import { corpus } from "report/corpus.js";
import { button, element, fill, quiet } from "report/dom.js";

const CAPTION =
  "The bluer a segment's start, the more the encoder drew on it over the whole clip. " +
  "Point at one for its share, or click to play it.";

export class Attention {
  /** `focus` has, for each position, the segments that it draws on most: scale, position, share. */
  constructor({ stride, scales, focus }, line) {
    Object.assign(this, { stride, scales, focus, line, position: null });
    const weights = scales.flatMap((scale) => scale.weights);
    this.total = weights.reduce((sum, weight) => sum + weight, 0);
    this.most = weights.reduce((most, weight) => Math.max(most, weight), 0);
    this.outlines = scales.map((scale, k) => this.drawScale(scale, k));
    this.strongest = element("div", { id: "focus", className: "bar" });
    this.pointed = element("p", { id: "segment", className: "quiet" }, CAPTION);
    this.box = element("div", {}, this.strongest, this.pointed);
  }

  drawScale({ width, weights }, scale) {
    const canvas = element("canvas", { width: weights.length, height: 1, role: "img" });
    canvas.ariaLabel = `Attention on segments of ${width} frames`;
    const context = canvas.getContext("2d");
    for (const [k, weight] of weights.entries()) {
      context.fillStyle = `rgb(66 135 214 / ${weight / this.most})`;
      context.fillRect(k, 0, 1, 1);
    }
    canvas.style.width = `${(100 * weights.length * this.stride) / corpus.fps / this.line.seconds}%`;
    const positionAt = (event) =>
      Math.min(
        Math.floor((this.line.timeAt(event) * corpus.fps) / this.stride),
        weights.length - 1,
      );
    const outlines = element("div");
    const track = element("div", { className: "track heat" }, canvas, outlines);
    track.onclick = (event) => this.play(scale, positionAt(event));
    track.onpointermove = (event) => {
      const position = positionAt(event);
      const share = ((100 * weights[position]) / this.total).toFixed(1);
      this.pointed.textContent = `The segment of ${this.name(scale, position)} gets ${share}% of all attention.`;
    };
    track.onpointerleave = () => fill(this.pointed, CAPTION);
    this.line.add(`segments of ${width} frames`, track);
    return outlines;
  }

  seconds(scale, position) {
    const first = position * this.stride;
    return [
      first / corpus.fps,
      Math.min((first + this.scales[scale].width) / corpus.fps, this.line.seconds),
    ];
  }

  name(scale, position) {
    const [first, end] = this.seconds(scale, position).map((time) => Math.round(time * corpus.fps));
    return `frames ${first + 1}–${end}`;
  }

  play(scale, position) {
    this.line.player.play(...this.seconds(scale, position));
  }

  playStrongest() {
    const [segment] = this.focus[this.position];
    if (segment) this.play(...segment);
  }

  show(frame) {
    const position = Math.min(Math.floor(frame / this.stride), this.focus.length - 1);
    if (position === this.position) return;
    this.position = position;
    for (const outlines of this.outlines) fill(outlines);
    const buttons = this.focus[position].map(([scale, start, share]) => {
      const outline = element("div", { className: "outline" });
      this.outlines[scale].append(this.line.place(outline, ...this.seconds(scale, start)));
      return button(`${this.name(scale, start)}: ${Math.round(100 * share)}%`, "", () =>
        this.play(scale, start),
      );
    });
    fill(
      this.strongest,
      quiet(buttons.length ? "This frame draws most on" : "The model skips this frame."),
      buttons,
    );
  }
}
