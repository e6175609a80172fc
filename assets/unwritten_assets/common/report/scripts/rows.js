// A list of any length, of which only the rows in sight are in the page.

import { element, fill } from "report/dom.js";

const SPARE_ROWS = 4;
const PAGE_ROWS = 10;

/** The keys that move in a list. `go` is called with the number of rows to move by. */
export const movingKeys = (go) => ({
  ArrowDown: () => go(1),
  ArrowUp: () => go(-1),
  PageDown: () => go(PAGE_ROWS),
  PageUp: () => go(-PAGE_ROWS),
  Home: () => go(-Infinity),
  End: () => go(Infinity),
});

export class Rows {
  /** `draw` gives a value's contents, and `choose` is called with one that is clicked. */
  constructor(box, { draw, choose }) {
    Object.assign(this, { box, drawRow: draw, choose, values: [], index: -1 });
    this.sheet = element("div", { className: "sheet", role: "presentation" });
    fill(box, this.sheet);
    box.addEventListener("scroll", () => this.draw());
    new ResizeObserver(() => this.draw()).observe(box);
  }

  get rowHeight() {
    const inRem = Number(getComputedStyle(this.box).getPropertyValue("--row-rem"));
    return inRem * Number.parseFloat(getComputedStyle(document.documentElement).fontSize);
  }

  show(values, current) {
    const index = values.indexOf(current);
    const isNew = values !== this.values;
    const hasMoved = isNew || index !== this.index;
    Object.assign(this, { values, index });
    const height = this.rowHeight;
    this.sheet.style.height = `${values.length * height}px`;
    if (isNew) this.box.scrollTop = 0;
    if (hasMoved && index >= 0) {
      const lowest = (index + 2) * height - this.box.clientHeight;
      this.box.scrollTop = Math.min(Math.max(this.box.scrollTop, lowest), index * height);
    }
    this.draw();
  }

  /** The value so many rows from the current one, or the last one that way. */
  neighbour(step) {
    return this.values[Math.max(0, Math.min(this.index + step, this.values.length - 1))];
  }

  draw() {
    const height = this.rowHeight;
    const first = Math.max(0, Math.floor(this.box.scrollTop / height) - SPARE_ROWS);
    const count = Math.ceil(this.box.clientHeight / height) + 2 * SPARE_ROWS;
    const inSight = this.values.slice(first, first + count);
    fill(
      this.sheet,
      inSight.map((value, k) => this.row(value, first + k, height)),
    );
    if (this.index < 0) this.box.removeAttribute("aria-activedescendant");
    else this.box.setAttribute("aria-activedescendant", `${this.box.id}-${this.index}`);
  }

  row(value, index, height) {
    const properties = {
      id: `${this.box.id}-${index}`,
      className: "row",
      role: "option",
      ariaSelected: String(index === this.index),
      ariaPosInSet: index + 1,
      ariaSetSize: this.values.length,
      style: `top: ${index * height}px; height: ${height}px`,
      onclick: () => this.choose(value),
    };
    return element("div", properties, this.drawRow(value));
  }
}
