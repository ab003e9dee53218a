// The images that this person holds, loaded and decoded ahead so that the next one shows at once.
import { call } from "../http.js";
import { followSwitch } from "./following.js";
import { withPicture } from "./pictures.js";

const MOST_CLAIMED = 100;
const STOPPED = new Set(["paused", "closed", "not_assigned", "gone"]);
const GONE = { items: [], empty_because: "gone" };

export class Tray {
  items = [];
  emptyBecause = null;
  isGoverned = false; // whether that reason speaks of a lead's queue on the same images
  includeSkipped = false;
  lastClaim = 0;
  claimMilliseconds = 0; // how long the last one took
  #answered = new Set(); // the server still lists an item as held until its answer arrives
  #claiming = false;
  #again = false;

  /** `desk` has wanted(), the number to hold; addressOf(item), its picture's; onScreen(item); and changed(). */
  constructor(outbox, desk) {
    Object.assign(this, { outbox, desk });
    for (const message of outbox.pending) this.follow(message);
  }

  /** An item with its picture on the way. */
  load(item, src = item.preview_url) {
    return withPicture(item, src, () => this.desk.changed());
  }

  /** The grid loads only thumbnails, which are too small for the stage. */
  loadPreviews(count) {
    for (const item of this.items.slice(0, count)) {
      if (item.picture.getAttribute("src") === item.preview_url) continue;
      Object.assign(item, { isLoaded: false, isBroken: false });
      item.picture.src = item.preview_url;
    }
  }

  retryBroken() {
    for (const item of this.items) if (item.isBroken && item.picture.complete) item.picture.src = item.picture.getAttribute("src");
  }

  /** Keeps up with a message from another tab, or from before a reload. */
  follow({ route, body }) {
    if (route === "labels") this.remove(body.item);
    if (route === "undo") this.#answered.delete(body.item);
  }

  remove(id) {
    this.#answered.add(id);
    this.items = this.items.filter((item) => item.id !== id);
  }

  /** Leaves it to the next claim whether the item is still held. */
  forget(id) {
    this.remove(id);
    this.#answered.delete(id);
  }

  /** Returns the item as it is now held. */
  putFirst(returned) {
    const item = returned.picture ? returned : this.load(returned);
    this.#answered.delete(item.id);
    item.staysUntilAnswered = true; // a claim that is under way does not know of it
    this.items = [item, ...this.items.filter(({ id }) => id !== item.id)];
    return item;
  }

  /** Renews the leases and tops them up. */
  async refill() {
    if (this.#claiming) return void (this.#again = true);
    this.#claiming = true;
    try {
      do {
        this.#again = false;
        await this.#claim();
        this.desk.changed();
      } while (this.#again);
    } finally {
      this.#claiming = false;
    }
  }

  async #claim() {
    const { includeSkipped } = this; // the button may be pressed while this claim is under way
    this.lastClaim = Date.now();
    const count = Math.min(MOST_CLAIMED, this.desk.wanted() + this.outbox.pending.length);
    const reply = await call(`${this.outbox.url}/claim`, { count, include_skipped: includeSkipped }).catch((error) => {
      if (error.status === 404 && error.isFromApi) return GONE;
      throw error;
    });
    this.claimMilliseconds = Date.now() - this.lastClaim;
    if (reply.moved_to) followSwitch(this.outbox, reply.moved_to);
    const held = new Map(this.items.map((item) => [item.id, item]));
    // What is on screen stays: a key may already be on its way down.
    const stays = (item) => item.staysUntilAnswered || (this.desk.onScreen(item) && !STOPPED.has(reply.empty_because));
    const kept = this.items.filter(stays);
    const fresh = reply.items.filter(({ id, image_url }) => !this.#answered.has(id) && !kept.some((item) => item.image_url === image_url));
    this.items = [...kept, ...fresh.map((item) => held.get(item.id) ?? this.load(item, this.desk.addressOf(item)))];
    [this.emptyBecause, this.isGoverned] = [reply.empty_because, Boolean(reply.governed_by)];
    if (includeSkipped && reply.empty_because) this.includeSkipped = false;
  }
}
