// A page of images. Answered ones keep their place until the page is done, so nothing moves under the hand.
import { byId, element, setText, thumbnail } from "./dom.js";
import { wordsFor } from "./visit.js";

export const PAGE = 12;

export class Grid {
  #frame = byId("grid");
  #tiles = new Map(); // by item, in the order shown
  #open = [];
  #selected = new Set();
  cursor = null;

  /** `changed` is called when the cursor or the selection moves. */
  constructor(changed) {
    this.changed = changed;
  }

  has(item) {
    return this.#tiles.has(item);
  }

  /** The images that the next answer goes to. */
  get targets() {
    return this.#open.filter((item) => (this.#selected.size ? this.#selected.has(item) : item === this.cursor));
  }

  clear() {
    this.#tiles.clear();
    this.#selected.clear();
    this.#frame.replaceChildren();
  }

  /** `held` are the unanswered items in order, and `answers` this visit's by item id. */
  show(held, answers) {
    // A new page starts when this one is done, or when undo brings back an image of the last.
    if (!this.has(held[0])) this.clear();
    for (const item of held) if (this.#tiles.size < PAGE && !this.has(item)) this.#add(item);
    const page = [...this.#tiles.keys()];
    this.#open = page.filter((item) => held.includes(item));
    this.#selected = new Set(this.#open.filter((item) => this.#selected.has(item)));
    if (!this.#open.includes(this.cursor)) {
      this.cursor = this.#open.find((item) => page.indexOf(item) > page.indexOf(this.cursor)) ?? this.#open[0] ?? null;
    }
    for (const [item, tile] of this.#tiles) this.#draw(tile, item, answers.get(item.id));
    this.#frame.hidden = !page.length;
    this.#frame.setAttribute("aria-activedescendant", this.#tiles.get(this.cursor)?.id ?? "");
  }

  move([across, down]) {
    const page = [...this.#tiles.keys()];
    const step = across + down * getComputedStyle(this.#frame).gridTemplateColumns.split(" ").length;
    let place = page.indexOf(this.cursor) + step;
    while (page[place] && !this.#open.includes(page[place])) place += step;
    this.cursor = page[place] ?? this.cursor;
    this.changed();
  }

  toggle(item = this.cursor) {
    if (!this.#selected.delete(item)) this.#selected.add(item);
    this.cursor = item;
    this.changed();
  }

  toggleAll() {
    this.select(this.#selected.size === this.#open.length ? [] : this.#open);
  }

  select(items) {
    this.#selected = new Set(items);
    this.changed();
  }

  #add(item) {
    const tile = element("div", { id: `tile-${item.id}`, role: "option" }, element("img"), element("span"));
    tile.onclick = ({ shiftKey }) => {
      if (!this.#open.includes(item)) return;
      const [first, last] = [this.cursor, item].map((each) => this.#open.indexOf(each)).sort((a, b) => a - b);
      if (shiftKey) this.select([...this.#selected, ...this.#open.slice(first, last + 1)]);
      else this.toggle(item);
    };
    this.#tiles.set(item, tile);
    this.#frame.append(tile);
    tile.firstChild.alt = `Image ${this.#tiles.size}`;
  }

  #draw(tile, item, answer) {
    const [picture, caption] = tile.children;
    if (item.isLoaded && !picture.src) picture.replaceWith(thumbnail(item.picture.src, picture.alt));
    const isOpen = this.#open.includes(item);
    Object.assign(tile, { ariaSelected: this.#selected.has(item), ariaDisabled: !isOpen });
    tile.classList.toggle("cursor", item === this.cursor);
    const isBug = !isOpen && answer?.feedback?.wrong;
    caption.className = isBug ? "bug" : "";
    if (!isOpen) setText(caption, answer ? `${wordsFor(answer)}${isBug ? `: bug, model said ${answer.feedback.predicted}` : ""}` : "Answered elsewhere");
    else if (item.isBroken) setText(caption, "Does not load");
    else setText(caption, item.predicted == null ? "" : `Model says ${item.predicted}`);
  }
}
