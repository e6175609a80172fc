// A word of the lexicon: its translations, its relatives, and each occurrence in context.

import { href, toItem, visit } from "report/address.js";
import { clock, items, loadDetail } from "report/corpus.js";
import { load } from "report/data.js";
import {
  announce,
  button,
  counted,
  element,
  fill,
  isolated,
  number,
  quiet,
  warning,
} from "report/dom.js";
import { Player } from "report/player.js";

const BRIEF_ROWS = 8;
const MORE_ROWS = 100;
const SOURCES = {
  transcription: "your word",
  graphemes: "found in unspaced text",
  audio: "found in the sound",
};

let byWord = null;

/** The lexicon's words, each with what the list shows of it. */
export async function loadLexicon() {
  const rows = await load("words.js");
  byWord ??= new Map(rows.map((row) => [row.word, row]));
  return byWord;
}

async function loadEntry(word) {
  const row = (await loadLexicon()).get(word);
  if (!row) throw new Error(`The lexicon has no word “${word}”.`);
  return { ...row, ...(await load(`words/${row.file}.js`))[row.row] };
}

const toWord = (word) =>
  element("a", { href: href({ view: "words", word, wq: "" }) }, isolated(word));

const listed = (parts) => parts.map((part, k) => [k > 0 && ", ", part]);

export class Entries {
  /** A brief one starts with few occurrences, to leave room for the utterance above it. */
  constructor({ isBrief }) {
    Object.assign(this, { isBrief, box: element("div"), uses: [], index: -1, turn: 0 });
  }

  async show(words) {
    const turn = ++this.turn;
    Object.assign(this, { uses: [], index: -1 });
    fill(this.box);
    try {
      const entries = await Promise.all(words.map(loadEntry));
      if (turn === this.turn)
        fill(
          this.box,
          entries.map((entry) => this.draw(entry)),
        );
    } catch (error) {
      if (turn === this.turn) fill(this.box, warning(error.message));
    }
  }

  draw(entry) {
    const title = this.isBrief ? toWord(entry.word) : isolated(entry.word);
    const rated = ([word, figure]) => [isolated(word), " ", quiet(figure)];
    const facts = Object.entries({
      translations: listed(entry.translations.map(rated)),
      glosses: listed(entry.glosses.map(rated)),
      spellings: listed(entry.spellings.map(rated)),
      "suggested parts": entry.parts.length > 1 ? [isolated(entry.parts.join(" + "))] : [],
      "suggested relatives": listed(entry.relatives.map(toWord)),
    }).filter(([, parts]) => parts.length);
    const likely = `${number(entry.likely.length)} likely, in speech that is not transcribed`;
    return element(
      "section",
      { className: "entry" },
      element(
        this.isBrief ? "h3" : "h2",
        {},
        title,
        " ",
        quiet(SOURCES[entry.source] ?? entry.source),
      ),
      element(
        "dl",
        {},
        facts.map(([name, parts]) => [element("dt", {}, name), element("dd", {}, parts)]),
      ),
      this.concordance(counted(entry.uses.length, "occurrence"), entry.uses, "uses"),
      this.concordance(likely, entry.likely, "likely"),
    );
  }

  /** A common word has thousands of rows, so they are drawn as they are asked for. */
  concordance(title, rows, className) {
    if (!rows.length) return null;
    const list = element("ol", { className: `concordance ${className}` });
    const more = button("", "", () => drawMore(MORE_ROWS));
    const drawMore = (count) => {
      const drawn = list.children.length;
      list.append(...uses.slice(drawn, drawn + count).map((use) => this.row(use)));
      more.textContent = `Show more of the other ${number(uses.length - list.children.length)}`;
      more.hidden = list.children.length === uses.length;
    };
    const uses = rows.map((row) => ({ ...row, drawMore }));
    this.uses = this.uses.concat(uses);
    drawMore(this.isBrief ? BRIEF_ROWS : MORE_ROWS);
    return [element("h4", {}, title), list, more];
  }

  row(use) {
    const item = items.get(use.item);
    const isTimed = Boolean(item) && use.start !== null;
    const properties = { disabled: !isTimed, ariaLabel: `Play it in ${use.item}` };
    const name = isolated(use.item);
    const place = [
      item ? element("a", { href: href(toItem(use.item, use.name)) }, name) : name,
      isTimed && ` ${clock(item, use.start)} s`,
      use.chance && ` · chance ${use.chance}`,
    ];
    const context = [
      element("span", { className: "before" }, element("span", {}, use.before)),
      element("b", {}, use.text),
      element("span", { className: "after" }, use.after),
    ];
    use.node = element(
      "li",
      {},
      button("▶\ufe0e", "", () => this.play(use), properties),
      element("div", { className: "context", dir: "auto" }, context),
      element("div", { className: "meant quiet", dir: "auto" }, item?.texts.translation),
      element("div", { className: "where quiet" }, place),
    );
    return use.node;
  }

  async play(use) {
    this.uses[this.index]?.node.classList.remove("chosen");
    this.index = this.uses.indexOf(use);
    while (!use.node) use.drawMore(MORE_ROWS);
    use.node.classList.add("chosen");
    use.node.scrollIntoView({ block: "nearest" });
    if (!items.has(use.item) || use.start === null) return;
    const complain = (message) => announce(message, true);
    const detail = await loadDetail(items.get(use.item)).catch((error) => complain(error.message));
    if (!detail?.audio || this.uses[this.index] !== use) return;
    this.stop();
    const audio = element("audio", { preload: "auto", id: "occurrence" });
    this.box.append(audio);
    this.player = new Player(audio, complain).open(detail.audio);
    this.player.play(use.start, use.end);
  }

  step(count) {
    const use = this.uses[Math.max(0, Math.min(this.index + count, this.uses.length - 1))];
    if (use) this.play(use);
  }

  openChosen() {
    const use = this.uses[Math.max(0, this.index)];
    if (use && items.has(use.item)) visit(toItem(use.item, use.name));
  }

  stop() {
    this.player?.close();
    this.player?.media.remove();
  }

  close() {
    this.turn++;
    this.uses = [];
    this.stop();
  }
}
