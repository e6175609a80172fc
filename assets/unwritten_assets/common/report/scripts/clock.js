// Stands in for a video where there is none, so that keypoints and attention can be played.

export class Clock extends EventTarget {
  paused = true;
  #time = 0;
  #rate = 1;
  #since = 0;

  constructor(duration) {
    super();
    this.duration = duration;
  }

  get currentTime() {
    const elapsed = this.paused ? 0 : (this.#rate * (performance.now() - this.#since)) / 1000;
    return Math.min(this.#time + elapsed, this.duration);
  }

  set currentTime(time) {
    this.#time = time;
    this.#since = performance.now();
    clearTimeout(this.ending);
    if (this.paused) return;
    this.ending = setTimeout(
      () => this.#stop(this.duration),
      (1000 * (this.duration - time)) / this.#rate,
    );
  }

  set playbackRate(rate) {
    const now = this.currentTime;
    this.#rate = rate;
    this.currentTime = now;
  }

  async play() {
    const from = this.currentTime < this.duration ? this.currentTime : 0;
    this.paused = false;
    this.currentTime = from;
    this.dispatchEvent(new Event("play"));
  }

  pause() {
    this.#stop(this.currentTime);
  }

  #stop(time) {
    this.paused = true;
    this.currentTime = time;
    this.dispatchEvent(new Event("pause"));
  }
}
