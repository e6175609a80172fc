// A clip's keypoints, drawn where there is no video.

import { forget, load } from "report/data.js";
import { element } from "report/dom.js";

const SIDE = 720;
const UNSEEN = 0xffff;
const TRAIL_FRAMES = 8;
const FEW_POINTS = 12;
const HAND_COLOURS = ["#3b82d6", "#d9782d"];
const BODY_COLOUR = "#868e99";
// A hand of 21 points has the wrist, and then four points for each finger.
const FINGERS = [1, 5, 9, 13, 17].map((base) => [0, base, base + 1, base + 2, base + 3]);

export class Keypoints {
  constructor(file, onTrouble) {
    this.canvas = element("canvas", {
      className: "picture",
      width: SIDE,
      height: SIDE,
      role: "img",
    });
    this.canvas.ariaLabel = "The clip's keypoints";
    this.pen = Object.assign(this.canvas.getContext("2d"), { lineWidth: 3, lineJoin: "round" });
    load(file).then(
      ({ count, hands, places }) => {
        forget(file);
        const bytes = Uint8Array.from(atob(places), (byte) => byte.charCodeAt(0));
        Object.assign(this, { count, hands, places: new DataView(bytes.buffer) });
        this.draw(this.frame);
      },
      (error) => onTrouble(error.message),
    );
  }

  /** In the canvas's pixels, or null if it was not seen. */
  place(frame, point) {
    const offset = 4 * (frame * this.count + point);
    if (frame < 0 || offset >= this.places.byteLength) return null;
    const [x, y] = [offset, offset + 2].map((at) => this.places.getUint16(at, true));
    return x === UNSEEN ? null : [(SIDE * x) / UNSEEN, (SIDE * y) / UNSEEN];
  }

  draw(frame) {
    this.frame = frame;
    if (!this.places) return;
    this.pen.clearRect(0, 0, SIDE, SIDE);
    const isSparse = this.count <= FEW_POINTS;
    for (let point = 0; point < this.count; point++) {
      const colour = isSparse ? (HAND_COLOURS[point] ?? BODY_COLOUR) : this.colourOf(point);
      this.dot(this.place(frame, point), isSparse ? 12 : 3.5, colour);
      // So few points have no shape, and only their paths show the sign.
      const earlier = Array.from({ length: isSparse ? TRAIL_FRAMES : 0 }, (_, k) => frame - k);
      this.path(
        earlier.map((own) => this.place(own, point)),
        colour,
      );
    }
    for (const first of this.hands) {
      for (const finger of FINGERS) {
        this.path(
          finger.map((joint) => this.place(frame, first + joint)),
          this.colourOf(first),
        );
      }
    }
  }

  colourOf(point) {
    const hand = this.hands.findIndex(
      (first) => point >= first && point <= first + FINGERS.at(-1).at(-1),
    );
    return HAND_COLOURS[hand] ?? BODY_COLOUR;
  }

  dot(place, radius, colour) {
    if (!place) return;
    this.pen.fillStyle = colour;
    this.pen.beginPath();
    this.pen.arc(...place, radius, 0, 2 * Math.PI);
    this.pen.fill();
  }

  path(places, colour) {
    this.pen.strokeStyle = colour;
    this.pen.beginPath();
    for (const place of places.filter(Boolean)) this.pen.lineTo(...place);
    this.pen.stroke();
  }
}
