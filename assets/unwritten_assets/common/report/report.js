// The list, the search and the player. Text from the corpus only ever becomes text nodes.
"use strict";

const PAGE_ROWS = 60;
const PIXELS_PER_SECOND = 170;
const UNSURE_BELOW = 0.5;
const items = new Map();
const details = new Map();
const [search, count, list, pane] = ["search", "count", "list", "detail"].map((id) =>
  document.getElementById(id),
);
let matches = [];
let current = null;

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const lowered = (text) => text.toLowerCase().normalize("NFC");
const unmarked = (text) => text.normalize("NFD").replace(/\p{M}/gu, "");
const percent = (share) => `${100 * share}%`;

// Called by items.js.
function addItems(rows) {
  for (const item of rows) {
    item.exact = lowered([item.id, ...item.facts, ...Object.values(item.texts)].join("\n"));
    item.loose = unmarked(item.exact);
    items.set(item.id, item);
  }
  filter();
  if (!followAddress() && rows.length) show(rows[0]);
}

// Called by each file in details/.
function addDetails(rows) {
  for (const [id, detail] of rows) details.set(id, detail);
}

// A word typed without accents or tone marks matches any. One typed with them must have them.
function filter() {
  const words = lowered(search.value).split(/\s+/).filter(Boolean);
  const wanted = words.map((word) => [word, unmarked(word) === word.normalize("NFD")]);
  matches = [...items.values()].filter((item) =>
    wanted.every(([word, bare]) => item.exact.includes(word) || (bare && item.loose.includes(word))),
  );
  count.textContent = `${matches.length.toLocaleString("en")} of ${items.size.toLocaleString("en")}`;
  list.replaceChildren();
  list.scrollTop = 0;
  listMore();
}

function listMore() {
  for (const item of matches.slice(list.children.length, list.children.length + PAGE_ROWS)) {
    const link = element(
      "a",
      { href: `#id=${encodeURIComponent(item.id)}`, ariaCurrent: item === current ? "true" : null },
      element("div", { className: "quiet" }, [item.id, ...item.facts].join(" · ")),
      ...Object.values(item.texts).map((text) => element("div", { dir: "auto" }, text)),
    );
    link.dataset.id = item.id;
    list.append(element("li", {}, link));
  }
}

function followAddress() {
  const item = items.get(new URLSearchParams(location.hash.slice(1)).get("id"));
  if (item) show(item);
  return Boolean(item);
}

function show(item) {
  current = item;
  for (const link of list.querySelectorAll("a")) {
    link.ariaCurrent = link.dataset.id === item.id ? "true" : null;
  }
  if (details.has(item.id)) return draw(item, details.get(item.id));
  const src = `details/${item.file}.js`;
  const onload = () => item === current && draw(item, details.get(item.id));
  const onerror = () => pane.replaceChildren(`${src} is missing. Copy the report's whole folder.`);
  document.body.append(element("script", { src, onload, onerror }));
}

function draw(item, detail) {
  const texts = Object.entries(item.texts).flatMap(([name, text]) => [
    element("dt", {}, name),
    element("dd", { dir: "auto" }, text),
  ]);
  pane.replaceChildren(
    element("h2", {}, item.id),
    element("p", { className: "quiet" }, [...item.facts, detail.source].join(" · ")),
    element("dl", {}, ...texts),
    ...detail.problems.map((reason) => element("p", { className: "warning" }, reason)),
  );
  if (detail.review) pane.append(element("p", { className: "quiet review" }, detail.review));
  const src = detail.audio ?? detail.video;
  const player = element(detail.audio ? "audio" : "video", { controls: true, preload: "auto" });
  if (src) pane.append(Object.assign(player, { src }));
  if (detail.audio) drawSpeech(detail, player);
  if (detail.attention) drawAttention(detail, player);
}

function drawSpeech(detail, player) {
  const line = new Timeline(detail.seconds, player, detail.seconds * PIXELS_PER_SECOND);
  line.addSeekable("", waveform(detail.peaks)).classList.add("wave");
  for (const tier of detail.tiers) {
    tier.lanes.forEach((lane, k) => {
      const track = line.add(k ? "" : tier.name, ...lane.map((span) => line.word(...span)));
      track.classList.toggle("gold", tier.gold);
    });
  }
  line.finish(
    "Click a word to hear it, or point at it for its confidence. Yellow tiers are annotated; " +
      `blue ones are automatic, and dashed where the confidence is under ${UNSURE_BELOW}.`,
  );
}

function drawAttention(detail, player) {
  const line = new Timeline(detail.seconds, player, 0);
  const most = Math.max(...detail.attention.flatMap((scale) => scale.weights));
  for (const { width, weights } of detail.attention) {
    const canvas = element("canvas", { width: weights.length, height: 1 });
    const context = canvas.getContext("2d");
    weights.forEach((weight, k) => {
      context.fillStyle = `rgb(47 115 190 / ${weight / most})`;
      context.fillRect(k, 0, 1, 1);
    });
    line.addSeekable(`${width}-frame segments`, canvas);
  }
  line.finish("Inter-scale attention: the bluer a segment's start, the more the encoder drew on it.");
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
  shape.setAttribute("points", [...top, ...bottom].join(" "));
  svg.append(shape);
  return svg;
}

// Rows that share one time axis and one player.
class Timeline {
  constructor(seconds, player, leastWidth) {
    Object.assign(this, { seconds, player, playing: null, playheads: [] });
    this.rows = element("div", { style: `min-width: ${leastWidth}px` });
    player.addEventListener("play", () => this.follow());
    player.addEventListener("timeupdate", () => this.update());
    player.addEventListener("pause", () => player.paused && this.release());
  }

  add(name, ...children) {
    const track = element("div", { className: "track" }, ...children);
    const label = element("div", { className: "name" }, name);
    this.rows.append(element("div", { className: "row" }, label, track));
    return track;
  }

  addSeekable(name, picture) {
    const playhead = element("div", { className: "playhead" });
    const track = this.add(name, picture, playhead);
    this.playheads.push(playhead);
    track.onclick = (event) => {
      const box = track.getBoundingClientRect();
      this.play((this.seconds * (event.clientX - box.left)) / box.width);
    };
    return track;
  }

  // Several words that share a span have a confidence each.
  word(start, end, label, confidence) {
    const button = element("button", { className: "word", dir: "auto" }, label);
    button.title = `${label} (${start.toFixed(2)}–${end.toFixed(2)} s)`;
    if (confidence) {
      button.title += `, confidence ${confidence}`;
      button.classList.toggle("unsure", Math.max(...confidence.split(" ").map(Number)) < UNSURE_BELOW);
    }
    button.style.left = percent(start / this.seconds);
    button.style.width = percent((end - start) / this.seconds);
    button.onclick = () => this.play(start, { button, end });
    return button;
  }

  finish(caption) {
    const step = Math.ceil(this.seconds / 40);
    const ticks = Array.from({ length: Math.ceil(this.seconds / step) }, (_, k) =>
      element("span", { style: `left: ${percent((k * step) / this.seconds)}` }, `${k * step} s`),
    );
    this.add("", ...ticks).classList.add("axis", "quiet");
    pane.append(element("div", { className: "scrolls" }, this.rows));
    const zoom = element("input", { type: "range", min: 1, max: 8, step: 0.25, value: 1 });
    const width = this.rows.offsetWidth;
    zoom.oninput = () => (this.rows.style.minWidth = `${width * zoom.value}px`);
    const label = element("label", { className: "zoom" }, "Zoom ", zoom);
    pane.append(element("p", { className: "quiet" }, label, caption));
  }

  play(start, word = null) {
    if (!this.player.src) return;
    this.release();
    this.playing = word;
    word?.button.classList.add("playing");
    this.player.currentTime = start;
    // Another click may interrupt this one before it has started.
    this.player.play().catch(() => {});
  }

  release() {
    this.playing?.button.classList.remove("playing");
    this.playing = null;
  }

  // timeupdate comes only four times a second, which would run on into the next word.
  follow() {
    this.update();
    if (!this.player.paused) setTimeout(() => this.follow(), 5);
  }

  update() {
    const time = this.player.currentTime;
    if (this.playing && time >= this.playing.end) this.player.pause();
    for (const head of this.playheads) head.style.left = percent(Math.min(time / this.seconds, 0.998));
  }
}

search.addEventListener("input", filter);
search.addEventListener("keydown", (event) => event.key === "Enter" && list.querySelector("a")?.click());
list.addEventListener("scroll", () => {
  if (list.scrollTop + 2 * list.clientHeight > list.scrollHeight) listMore();
});
addEventListener("hashchange", () => followAddress() && pane.scrollIntoView({ block: "nearest" }));
