// Playing an item, or a stretch of it. One player is heard at a time.

import { missing, uncached } from "report/data.js";

const SPEEDS = [0.25, 0.5, 0.75, 1, 1.5, 2];
// The event timeupdate comes only four times a second, which would run on into the next word.
const WATCH_MS = 5;

let heard = null;
let speed = 1;

export class Player {
  /** `media` is an audio or video element, or a `Clock`. `onTrouble` is given a message. */
  constructor(media, onTrouble) {
    Object.assign(this, { media, onTrouble, listeners: [], end: null, turn: 0 });
    this.ready = Promise.resolve(true);
    for (const name of ["play", "pause", "seeked"])
      media.addEventListener(name, () => this.notify());
    media.addEventListener("play", () => this.watch());
  }

  /** A server that gives no byte ranges lets nobody seek, so from a server it is fetched whole. */
  open(file) {
    this.ready = (async () => {
      try {
        this.media.src = location.protocol === "file:" ? file : await this.fetched(file);
        await new Promise((resolve, reject) => {
          Object.assign(this.media, { onloadedmetadata: resolve, onerror: reject });
        });
        return true;
      } catch {
        if (!this.isClosed) this.onTrouble(`Nothing can be played: ${missing(file)}`);
        return false;
      }
    })();
    return this;
  }

  async fetched(file) {
    const response = await fetch(uncached(file));
    const blob = await response.blob();
    if (!response.ok || this.isClosed) throw new Error(file);
    this.blobUrl = URL.createObjectURL(blob);
    return this.blobUrl;
  }

  get time() {
    return this.media.currentTime;
  }

  get isPlaying() {
    return !this.media.paused;
  }

  get speed() {
    return speed;
  }

  /** With no `start` it goes on from where it is. */
  async play(start = null, end = null) {
    const turn = ++this.turn;
    if (!(await this.ready) || turn !== this.turn) return;
    if (heard !== this) heard?.pause();
    heard = this;
    this.end = end;
    if (start !== null) this.media.currentTime = start;
    this.media.playbackRate = speed;
    // Another key may interrupt it before it has started.
    this.media.play().catch(() => {});
  }

  pause() {
    this.turn++;
    this.media.pause();
  }

  toggle() {
    if (this.isPlaying) this.pause();
    else this.play();
  }

  async seek(time) {
    this.pause();
    if (!(await this.ready)) return;
    this.media.currentTime = time;
    this.notify();
  }

  changeSpeed(step) {
    speed = SPEEDS[SPEEDS.indexOf(speed) + step] ?? speed;
    this.media.playbackRate = speed;
    this.notify();
  }

  onChange(listener) {
    this.listeners.push(listener);
  }

  notify() {
    if (!this.isClosed) for (const listener of this.listeners) listener();
  }

  watch() {
    clearInterval(this.timer);
    cancelAnimationFrame(this.frame);
    this.timer = setInterval(() => {
      if (this.isPlaying && this.end !== null && this.time >= this.end) {
        this.media.pause();
        this.media.currentTime = this.end;
      }
      if (!this.isPlaying) clearInterval(this.timer);
    }, WATCH_MS);
    const draw = () => {
      this.notify();
      if (this.isPlaying) this.frame = requestAnimationFrame(draw);
    };
    draw();
  }

  close() {
    this.pause();
    this.isClosed = true;
    // A browser allows only so many loaded players.
    if (this.media.src) {
      this.media.removeAttribute("src");
      this.media.load();
    }
    if (this.blobUrl) URL.revokeObjectURL(this.blobUrl);
  }
}
