// An item's flag and note, and its edits that are not used.

import { announce, button, element, fill, isolated, warning } from "report/dom.js";
import { MAX_LENGTH, newKey } from "report/edits.js";
import { edited, editsOf, setEdited, whyUnused } from "report/notebook.js";

export class Marks {
  constructor(item) {
    this.item = item;
    this.flag = button("Flag", "f", () => this.toggleFlag(), { id: "flag" });
    this.unused = element("div");
    let key = null;
    this.field = element("textarea", {
      id: "note",
      rows: 1,
      dir: "auto",
      maxLength: MAX_LENGTH,
      placeholder: "Press n to write a note",
      onfocus: () => {
        key = newKey();
      },
      oninput: () => setEdited(item, "note", this.field.value.trim(), key),
    });
    this.note = element(
      "label",
      { className: "note" },
      element("span", { className: "quiet" }, "note"),
      this.field,
    );
    this.keys = { f: () => this.toggleFlag(), n: () => this.field.focus() };
    this.show();
  }

  toggleFlag() {
    const isFlagged = !edited(this.item, "flag");
    announce(isFlagged ? "Flagged." : "The flag is removed.");
    setEdited(this.item, "flag", isFlagged ? "flagged" : "");
  }

  show() {
    const isFlagged = Boolean(edited(this.item, "flag"));
    this.flag.ariaPressed = String(isFlagged);
    this.flag.textContent = isFlagged ? "Flagged" : "Flag";
    if (document.activeElement !== this.field) this.field.value = edited(this.item, "note");
    const unused = editsOf(this.item).filter((edit) => edit.value && whyUnused(edit));
    fill(
      this.unused,
      unused.map((edit) =>
        warning(`The ${edit.field} “`, isolated(edit.value), `” is not used: ${whyUnused(edit)}.`),
      ),
    );
  }
}
