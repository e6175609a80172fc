// A clip's video or keypoints, frame by frame, over its attention. No control lies on the picture.

import { Attention } from "report/attention.js";
import { Clock } from "report/clock.js";
import { corpus } from "report/corpus.js";
import { button, element, fill, quiet, warning } from "report/dom.js";
import { Keypoints } from "report/keypoints.js";
import { Player } from "report/player.js";
import { Timeline } from "report/timeline.js";

export class SignPanel {
  constructor(item, detail) {
    Object.assign(this, { keys: {}, frame: 0, nFrames: Math.round(detail.seconds * corpus.fps) });
    this.box = element("div", { className: "panel" });
    if (!detail.seconds) {
      fill(this.box, quiet("There is no video, and there are no keypoints, to show of it."));
      return;
    }
    const trouble = element("div", { role: "alert" });
    const complain = (message) => fill(trouble, warning(message));
    this.picture = this.openPicture(detail, complain);
    this.counter = element("span", { id: "frame" });
    const stepper = element(
      "span",
      { className: "group" },
      button("‹", "←", () => this.step(-1), { ariaLabel: "Previous frame" }),
      this.counter,
      button("›", "→", () => this.step(1), { ariaLabel: "Next frame" }),
    );
    this.line = new Timeline(item, detail.seconds, this.player, stepper);
    const onclick = (event) => this.goTo(Math.floor(this.line.timeAt(event) * corpus.fps));
    this.line.add(null, element("div", { className: "track scrub", onclick }));
    this.attention = detail.attention && new Attention(detail.attention, this.line);
    fill(this.box, trouble, this.line.bar, this.line.view, this.attention?.box);
    this.keys = {
      ...this.line.keys,
      ArrowLeft: () => this.step(-1),
      ArrowRight: () => this.step(1),
      Enter: () => (this.attention ? this.attention.playStrongest() : this.player.play(0)),
    };
    this.player.onChange(() => this.follow());
    this.follow();
  }

  around(texts, note) {
    const written = element("div", {}, texts, note);
    return [element("div", { className: "beside" }, this.picture, written), this.box];
  }

  openPicture(detail, complain) {
    if (detail.video) {
      const video = element("video", {
        className: "picture",
        preload: "auto",
        muted: true,
        playsInline: true,
      });
      video.ariaLabel = "The clip";
      video.disablePictureInPicture = true;
      video.onclick = () => this.player.toggle();
      this.player = new Player(video, complain).open(detail.video);
      return video;
    }
    this.player = new Player(new Clock(detail.seconds), complain);
    if (!detail.points) return quiet("It came as features, so there is no picture.");
    this.keypoints = new Keypoints(detail.points, complain);
    this.keypoints.canvas.onclick = () => this.player.toggle();
    return this.keypoints.canvas;
  }

  step(count) {
    this.goTo(this.frame + count);
  }

  /** To the middle of a frame, since at its edge a browser may show either neighbour. */
  goTo(frame) {
    this.frame = Math.max(0, Math.min(frame, this.nFrames - 1));
    this.player.seek((this.frame + 0.5) / corpus.fps);
  }

  follow() {
    this.frame = Math.min(Math.floor(this.player.time * corpus.fps), this.nFrames - 1);
    this.counter.textContent = `frame ${this.frame + 1} of ${this.nFrames}`;
    this.keypoints?.draw(this.frame);
    this.attention?.show(this.frame);
  }

  update() {}

  close() {
    this.line?.close();
  }
}
