// Tracks that share one time axis and one player, with their controls.
// It fits its box at first. Zooming keeps the place, and the view follows the playhead.

import { clock } from "report/corpus.js";
import { button, element, fill, percent } from "report/dom.js";

const MOST_PIXELS_PER_S = 800;
const TICK_PIXELS = 70;
const LABEL_PIXELS = 55;
const TICKS_S = [0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 30, 60, 120];
const ZOOM_STEP = 1.6;
const MARGIN = 0.08;

export class Timeline {
  constructor(item, seconds, player, moreControls = []) {
    Object.assign(this, { item, seconds, player, zoom: 1, shownTime: 0 });
    this.axis = element("div", { className: "axis", ariaHidden: "true" });
    this.playhead = element("div", { className: "playhead" });
    this.tracks = element("div", { className: "tracks" }, this.axis, this.playhead);
    this.view = element("div", { className: "timeline", dir: "ltr" }, this.tracks);
    this.keys = {
      " ": () => player.toggle(),
      r: () => player.play(0),
      "+": () => this.zoomBy(ZOOM_STEP),
      "=": () => this.zoomBy(ZOOM_STEP),
      "-": () => this.zoomBy(1 / ZOOM_STEP),
      0: () => this.zoomBy(0),
      "[": () => player.changeSpeed(-1),
      "]": () => player.changeSpeed(1),
    };
    this.bar = this.controls(moreControls);
    this.view.onscroll = () => this.drawAxis();
    this.view.addEventListener("wheel", (event) => this.onWheel(event), { passive: false });
    this.observer = new ResizeObserver(() => this.drawAxis());
    this.observer.observe(this.view);
    player.onChange(() => this.update());
    this.update();
  }

  controls(more) {
    const control = (label, key, ariaLabel = null) =>
      button(label, key, this.keys[key], { ariaLabel });
    this.playButton = button("Play", "Space", this.keys[" "], { id: "play", className: "main" });
    this.time = element("span", { id: "time" });
    this.speed = element("span", { className: "quiet speed" });
    const group = (...children) => element("span", { className: "group" }, children);
    return element(
      "div",
      { className: "bar" },
      this.playButton,
      more,
      this.time,
      group(control("Slower", "["), this.speed, control("Faster", "]")),
      group(control("−", "-", "Zoom out"), control("Fit", "0"), control("+", "+", "Zoom in")),
    );
  }

  /** A heading, which stays in sight, over tracks. */
  add(heading, ...tracks) {
    const name = heading && element("div", { className: "name" }, heading);
    const tier = element("div", { className: "tier" }, name, tracks);
    this.tracks.append(tier);
    return tier;
  }

  place(node, start, end) {
    node.style.left = percent(start / this.seconds);
    node.style.width = percent((Math.min(end, this.seconds) - start) / this.seconds);
    return node;
  }

  timeAt(event) {
    const { left, width } = this.tracks.getBoundingClientRect();
    return Math.max(0, Math.min((event.clientX - left) / width, 1)) * this.seconds;
  }

  get pixelsPerS() {
    return (this.zoom * this.view.clientWidth) / this.seconds;
  }

  onWheel(event) {
    if (!event.ctrlKey) return;
    event.preventDefault();
    this.zoomBy(ZOOM_STEP ** (-event.deltaY / 100), this.timeAt(event));
  }

  /** The time `anchor` stays where it is: by default the playhead's if in sight, else the middle. */
  zoomBy(factor, anchor = null) {
    const { scrollLeft, clientWidth } = this.view;
    const playheadX = this.player.time * this.pixelsPerS - scrollLeft;
    const isInSight = playheadX >= 0 && playheadX <= clientWidth;
    const time =
      anchor ?? (isInSight ? this.player.time : (scrollLeft + clientWidth / 2) / this.pixelsPerS);
    const x = time * this.pixelsPerS - scrollLeft;
    const most = Math.max(2, (MOST_PIXELS_PER_S * this.seconds) / clientWidth);
    this.zoom = Math.max(1, Math.min(this.zoom * factor, most));
    this.tracks.style.width = percent(this.zoom);
    this.view.scrollLeft = time * this.pixelsPerS - x;
    this.drawAxis();
  }

  reveal(start, end = start) {
    const { scrollLeft, clientWidth } = this.view;
    const left = start * this.pixelsPerS;
    const right = end * this.pixelsPerS;
    if (left < scrollLeft || right > scrollLeft + (1 - MARGIN) * clientWidth) {
      this.view.scrollLeft = left - MARGIN * clientWidth;
    }
  }

  update() {
    const time = Math.min(this.player.time, this.seconds);
    this.playhead.style.left = `min(${percent(time / this.seconds)}, 100% - 2px)`;
    this.time.textContent = `${clock(this.item, time)} s`;
    this.playButton.textContent = this.player.isPlaying ? "Pause" : "Play";
    this.speed.textContent = `${this.player.speed}×`;
    if (time !== this.shownTime) this.reveal(time);
    this.shownTime = time;
  }

  /** Only the ticks in sight, at round times of the recording. */
  drawAxis() {
    const scale = this.pixelsPerS;
    if (!scale) return;
    const step = TICKS_S.find((own) => own * scale >= TICK_PIXELS) ?? TICKS_S.at(-1);
    const zero = this.item.start ?? 0;
    const from = zero + this.view.scrollLeft / scale;
    const to = Math.min(from + this.view.clientWidth / scale, zero + this.seconds);
    const ticks = [];
    // A label that would be cut off at the edge is left out.
    for (let k = Math.ceil(from / step); k * step < to - LABEL_PIXELS / scale; k++) {
      const style = `left: ${percent((k * step - zero) / this.seconds)}`;
      ticks.push(element("span", { style }, `${Number((k * step).toFixed(2))} s`));
    }
    fill(this.axis, ticks);
  }

  close() {
    this.observer.disconnect();
    this.player.close();
  }
}
