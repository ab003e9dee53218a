// The desk's state, and what each action does to it.
import { afterPaint, byId } from "./dom.js";
import { Grid, PAGE } from "./grid.js";
import { Outbox } from "./outbox.js";
import { Sight } from "./seeing.js";
import * as status from "./status.js";
import { Tray } from "./tray.js";
import { Viewer } from "./viewer.js";
import { Visit, wordsFor } from "./visit.js";

// Enough to cover a claim and a download. More would keep the best images from the others for longer.
const AHEAD = 6;
const MOST_AHEAD = 40;
const LEAST_COVER_MILLISECONDS = 2000;
const READING_MILLISECONDS = 30_000;

export class Desk extends EventTarget {
  viewer = new Viewer();
  grid = new Grid(() => this.changed());
  correction = null; // {item, outcome, label}: an earlier answer whose image is back on the stage
  isLeaving = false;
  #sight = new Sight();
  #wantsGrid = false;
  #lastActive = Date.now();
  #refusal = null; // stays on screen until an answer that comes after there was time to read it
  #refusedAt = 0;
  #isDelayed = false;

  constructor({ queue, queues, classes, leaseSeconds, tellsBugs }) {
    super();
    this.tellsBugs = tellsBugs;
    this.leaseMilliseconds = leaseSeconds * 1000;
    this.outbox = new Outbox(queue, this, queues);
    this.outbox.followOtherTabs();
    this.tray = new Tray(this.outbox, this);
    this.visit = new Visit(this.outbox, classes);
  }

  get isGrid() {
    return this.#wantsGrid && !this.correction;
  }

  /** The one image in hand: on the stage, or under the grid's cursor. */
  get current() {
    return this.correction?.item ?? (this.isGrid ? this.grid.cursor : this.tray.items[0]);
  }

  /** Returns whether any image got the answer. */
  answer(outcome, label) {
    const { correction } = this;
    if (correction && outcome === "skip") return this.keepAnswer();
    // Nobody can judge an image that they have not seen, but they can skip one that will not load.
    const isReady = (item) => this.#sight.hasSeen(item) && (item.isLoaded || outcome === "skip");
    const items = (this.isGrid ? this.grid.targets : [this.current]).filter(isReady);
    if (!items.length) return false;
    this.#sight.answered();
    this.visit.answer(items, { outcome, label }, correction);
    for (const { id } of items) this.tray.remove(id);
    if (this.#isDelayed) status.showFeedback(items[0], wordsFor({ outcome, label }), "Not sent yet.");
    [this.correction, this.#lastActive] = [null, Date.now()];
    if (Date.now() - this.#refusedAt > READING_MILLISECONDS) this.#refusal = null;
    this.changed();
    afterPaint(() => this.refill());
    return true;
  }

  undo() {
    if (this.keepAnswer()) return;
    const step = this.visit.undo();
    if (!step.length) return;
    const [{ corrects }] = step;
    const items = corrects ? [] : step.toReversed().map((answer) => this.tray.putFirst(answer.item));
    const item = items.at(-1) ?? step[0].item;
    const again = step.length > 1 ? `Answer these ${step.length} again.` : "Answer it again.";
    status.showFeedback(item, "Undone", corrects ? `Your answer is back to: ${wordsFor(corrects)}.` : again);
    this.grid.cursor = item;
    this.changed();
    if (this.isGrid) this.grid.select(items.length > 1 ? items : []);
  }

  correct({ item: id, image_url, preview_url, thumbnail_url, width, height, outcome, label }) {
    this.correction = { item: this.tray.load({ id, image_url, preview_url, thumbnail_url, width, height }), outcome, label };
    this.changed();
  }

  /** Ends a correction with no change. Returns whether there was one. */
  keepAnswer() {
    if (!this.correction) return false;
    this.correction = null;
    this.changed();
    return true;
  }

  addNote(item, text) {
    this.outbox.add("notes", { item: item.id, text });
    status.showFeedback(item, "Note added", "The leads see it on the image's page.");
    this.changed();
  }

  toggleGrid() {
    if (this.isGrid && this.grid.cursor) this.tray.putFirst(this.grid.cursor);
    [this.#wantsGrid, this.correction] = [!this.isGrid, null];
    this.grid.clear();
    this.changed();
    this.refill();
  }

  async refill() {
    try {
      await this.tray.refill();
      if (!this.outbox.pending.length) this.#reached();
    } catch (error) {
      this.delayed(error);
    }
  }

  /** Called every second or two. */
  keepUp() {
    this.outbox.send();
    this.tray.retryBroken();
    // A desk that was left open lets its leases run out, so that others get its images.
    const isInUse = Date.now() - this.#lastActive < this.leaseMilliseconds;
    const renews = isInUse && Date.now() - this.tray.lastClaim > this.leaseMilliseconds / 3;
    if (renews || (!document.hidden && (this.#isDelayed || !this.tray.items.length))) this.refill();
  }

  // What the tray asks.

  wanted() {
    if (this.#wantsGrid) return this.tray.items.filter((item) => this.grid.has(item)).length + PAGE;
    // A new image is three round trips away: the claim under way, the next one, and its download.
    const cover = Math.max(LEAST_COVER_MILLISECONDS, 3 * this.tray.claimMilliseconds);
    return Math.min(MOST_AHEAD, AHEAD + this.visit.stepsSince(Date.now() - cover));
  }

  addressOf(item) {
    return this.#wantsGrid ? item.thumbnail_url : item.preview_url;
  }

  onScreen(item) {
    return this.#wantsGrid ? this.grid.has(item) : item === this.tray.items[0];
  }

  changed() {
    document.querySelector("main").classList.toggle("as-grid", this.isGrid);
    if (this.isGrid) this.grid.show(this.tray.items, this.visit.standing);
    if (!this.#wantsGrid) this.tray.loadPreviews(this.wanted());
    const item = this.current;
    this.viewer.show(this.isGrid ? null : item);
    this.#sight.show(this.isGrid ? this.tray.items.filter((each) => this.grid.has(each)) : [item]);
    status.showWaiting(item, Boolean(this.isGrid ? item : item?.isLoaded), this.tray.emptyBecause ?? (this.#isDelayed ? "delayed" : null), this.tray.isGoverned);
    status.showBanner(this.isGrid ? null : item, this.correction);
    status.showUnsent(this.outbox.pending.length);
    byId("undo").toggleAttribute("disabled", !this.visit.canUndo);
    document.querySelector("[data-action=grid]").ariaPressed = this.isGrid;
    this.dispatchEvent(new Event("change"));
  }

  // What the outbox reports.

  sent(message, feedback) {
    const step = this.visit.stepOf(message);
    if (step) Object.assign(step.find((answer) => answer.message === message), { feedback, label: message.body.label });
    if (step?.every((answer) => answer.feedback)) status.showVerdict(step, this.tellsBugs);
    this.#reached();
    if (!this.tray.items.length) this.refill();
  }

  refused(message, error) {
    const answer = this.visit.stepOf(message)?.find((each) => each.message === message);
    if (answer) this.visit.drop(answer);
    if (answer && !answer.corrects) this.tray.putFirst(answer.item);
    const isLatest = !this.outbox.pending.some(({ body }) => body.item === message.body.item);
    if (!answer && isLatest && message.route !== "notes") this.tray.forget(message.body.item);
    this.#refusal = `The server did not take that ${{ labels: "answer", undo: "undo", notes: "note" }[message.route]}. ${error.message}`;
    this.#refusedAt = Date.now();
    this.#reached();
  }

  delayed(error) {
    this.#isDelayed = true;
    status.showDelay(error, this.outbox.isStored, () => (this.isLeaving = true));
    this.changed();
  }

  adopted(message) {
    this.tray.follow(message);
    this.changed();
  }

  #reached() {
    this.#isDelayed = false;
    status.showTrouble(this.#refusal);
    this.changed();
  }
}
