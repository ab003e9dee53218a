// The disputes and latest reviews as the server last drew them, and the order in which they come up.
import { byId } from "../desk/dom.js";
import { withPicture } from "../desk/pictures.js";

const AHEAD = 3;

export class Cases {
  disputes = []; // each {id, node}, where the node holds the answers, the notes and the form
  reviewed = [];
  count = 0;
  skipped = new Set();
  #nextPage = "";
  #pictures = new Map();

  /** `changed` is called when a picture has loaded. */
  constructor(changed) {
    this.changed = changed;
    this.#read(document);
  }

  /** The disputes that are neither skipped nor among the `decided`. Their pictures load ahead. */
  due(decided) {
    const due = this.disputes.filter(({ id }) => !decided.has(id) && !this.skipped.has(id));
    due.slice(0, AHEAD).forEach((each) => this.pictureOf(each));
    return due;
  }

  pictureOf({ id, node: { dataset } }) {
    const item = { id, image_url: dataset.original, preview_url: dataset.preview, width: +dataset.width, height: +dataset.height };
    if (!this.#pictures.has(id)) this.#pictures.set(id, withPicture(item, item.preview_url, this.changed));
    return this.#pictures.get(id);
  }

  /** An image may be in the pool under several names. */
  settled(id) {
    const left = this.disputes.filter((each) => each.id !== id);
    this.count -= this.disputes.length - left.length;
    this.disputes = left;
    this.reviewed = this.reviewed.filter((each) => each.id !== id);
    this.#pictures.delete(id);
  }

  async refresh() {
    const reply = await fetch(location.href, { signal: AbortSignal.timeout(30_000) });
    const page = new DOMParser().parseFromString(await reply.text(), "text/html");
    if (!page.getElementById("disputes")) throw new Error("The next images could not be fetched.");
    for (const id of ["latest", "none-left"]) byId(id).replaceChildren(...page.getElementById(id).childNodes);
    this.#read(page);
  }

  /** After the last page, the skipped ones come up again. */
  async turnPage() {
    const isLast = !this.#nextPage;
    history.replaceState(null, "", isLast ? location.pathname : `?page=${this.#nextPage}`);
    await this.refresh();
    if (isLast) this.skipped.clear();
  }

  #read(page) {
    const [disputes, reviewed] = ["disputes", "reviewed"].map((id) => page.getElementById(id));
    const casesIn = ({ children }) => [...children].map((node) => ({ id: node.dataset.image, node }));
    [this.disputes, this.reviewed] = [casesIn(disputes), casesIn(reviewed)];
    [this.count, this.#nextPage] = [+disputes.dataset.count, disputes.dataset.next];
  }
}
