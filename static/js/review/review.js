// Review's state. The next dispute shows at once, and decisions are saved behind it, in order.
import { byId, setCount, setText } from "../desk/dom.js";
import { Sight } from "../desk/seeing.js";
import { Viewer } from "../desk/viewer.js";
import { Cases } from "./cases.js";
import { save } from "./saving.js";

export class Review extends EventTarget {
  viewer = new Viewer();
  current = null; // It stays as it was drawn, so that its form says what the lead saw.
  unsent = new Set();
  #cases = new Cases(() => this.changed());
  #sight = new Sight();
  #work = Promise.resolve();
  #troubles = new Map(); // by image, until it is saved
  #lastDecided = null;
  #isReopening = false;

  /** `name` is "label" or "outcome". Returns whether an image got the decision. */
  decide(name, value) {
    const { current } = this;
    if (!current || !this.#picture.isLoaded || !this.#sight.hasSeen(this.#picture)) return false;
    this.#sight.answered();
    const fields = new FormData(current.node.querySelector("form"));
    fields.set(name, value);
    this.unsent.add((this.#lastDecided = current.id));
    this.#then(() => this.#send(current, fields));
    this.#then(() => this.#fetchIfOut());
    this.#show(null);
    return true;
  }

  skip() {
    if (!this.current || this.keep() || !this.#sight.hasSeen(this.#picture)) return;
    this.#cases.skipped.add(this.current.id);
    this.#show(null);
    this.#then(() => this.#fetchIfOut());
  }

  /** Brings a reviewed image back, to be decided again. */
  reopen(id = this.#lastDecided) {
    if (!id) return;
    // The stage is empty meanwhile, or the key that follows would decide another image.
    this.#isReopening = true;
    this.#show(null);
    this.#then(() => {
      const { reviewed, disputes } = this.#cases;
      this.#isReopening = false;
      this.current = [...reviewed, ...disputes].find((each) => each.id === id);
    });
  }

  /** Leaves a reviewed image as it is. Returns whether one was shown. */
  keep() {
    if (!this.current?.node.dataset.label) return false;
    this.#show(null);
    return true;
  }

  changed() {
    const { count, disputes } = this.#cases;
    const [next] = this.#cases.due(this.unsent);
    const { node } = (this.current ??= this.#isReopening ? null : next) ?? {};
    const [picture, label] = [this.#picture, node?.dataset.label];
    const left = Math.max(count - disputes.filter(({ id }) => this.unsent.has(id)).length, node && !label ? 1 : 0);
    const isDone = !node && !left && !this.unsent.size && !this.#isReopening;
    if (byId("case").firstChild !== node) byId("case").replaceChildren(...(node ? [node] : []));
    this.viewer.show(picture);
    this.#sight.show([picture]);
    setCount(byId("disputed"), left, `${byId("disputed").dataset.noun}${left === 1 ? "" : "s"} left`);
    setText(byId("unsent"), this.unsent.size ? `Saving ${this.unsent.size}…` : this.#troubles.size ? "" : "All saved.");
    setText(byId("trouble"), [...this.#troubles.values()].join(" "));
    setText(byId("banner").firstChild, label ? `Reviewed as ${label}. Choose again to change it.` : "");
    setText(byId("waiting-text"), picture?.isBroken ? "This image does not load. You can skip it." : "Loading…");
    const shown = { trouble: this.#troubles.size, banner: label, waiting: !isDone && !picture?.isLoaded, "none-left": isDone };
    for (const [id, isShown] of Object.entries(shown)) byId(id).hidden = !isShown;
    document.querySelector(".panel").hidden = isDone;
    byId("undo").disabled = !this.#lastDecided;
    this.dispatchEvent(new Event("change"));
  }

  get #picture() {
    return this.current && this.#cases.pictureOf(this.current);
  }

  #show(shown) {
    this.current = shown;
    this.changed();
  }

  #then(step) {
    const failed = () => this.#troubles.set("page", "The next images could not be fetched. Reload the page.");
    this.#work = this.#work.then(step).catch(failed).then(() => this.changed());
  }

  async #send({ id, node }, fields) {
    try {
      await save(fields);
    } catch ({ message }) {
      this.#troubles.set(id, `Your review of ${node.querySelector("a").textContent} is not saved. ${message}`);
      return;
    } finally {
      this.unsent.delete(id);
    }
    this.#troubles.delete(id);
    this.#cases.settled(id);
    if (this.unsent.size) return;
    await this.#cases.refresh();
    this.#troubles.delete("page");
  }

  async #fetchIfOut() {
    while (this.#cases.count && !this.unsent.size && !this.#cases.due(this.unsent).length) await this.#cases.turnPage();
  }
}
