// This visit's answers, in the steps that undo takes back.
const PICTURES_KEPT = 30; // in steps
const PACE_STEPS = 20;
const FEWEST_FOR_A_PACE = 3;
const BREAK_MILLISECONDS = 120_000;

export const OUTCOMES = { none_of_these: "None of these", cannot_tell: "Cannot tell", skip: "Skipped" };

export const wordsFor = ({ outcome, label }) => label ?? OUTCOMES[outcome];

export class Visit {
  #steps = []; // each a list of {item, outcome, label, message, feedback, corrects}

  constructor(outbox, classes) {
    Object.assign(this, { outbox, classIds: new Map(classes.map(({ id, name }) => [name, id])) });
  }

  get canUndo() {
    return this.#steps.length > 0;
  }

  /** The latest answer to each item, by its id, oldest first. */
  get standing() {
    const latest = new Map();
    for (const answer of this.#steps.flat()) {
      latest.delete(answer.item.id);
      latest.set(answer.item.id, answer);
    }
    return latest;
  }

  /** How many answers the queue has gained. A correction or a skip adds none. */
  get added() {
    return this.#steps.flat().filter(({ corrects, outcome }) => !corrects && outcome !== "skip").length;
  }

  /** Images a minute of late, without breaks. Null until there are enough to tell. */
  get pace() {
    const steps = this.#steps.slice(-PACE_STEPS);
    const timed = steps.slice(1).map((step, place) => ({ images: step.length, took: step[0].time - steps[place][0].time }));
    const working = timed.filter(({ took }) => took > 0 && took < BREAK_MILLISECONDS);
    const sum = (name) => working.reduce((total, each) => total + each[name], 0);
    return working.length < FEWEST_FOR_A_PACE ? null : (60_000 * sum("images")) / sum("took");
  }

  stepsSince(start) {
    return this.#steps.length - 1 - this.#steps.findLastIndex(([{ time }]) => time < start);
  }

  /** `corrects` is the answer that this one replaces, if any. */
  answer(items, { outcome, label }, corrects) {
    const send = (item) => this.#send(item, { outcome, label });
    this.#steps.push(items.map((item) => ({ item, outcome, label, corrects, time: Date.now(), message: send(item) })));
    // A day's photographs would fill the memory. An undo that goes this far back loads them again.
    for (const old of this.#steps.at(-PICTURES_KEPT) ?? []) old.item = { ...old.item, picture: null };
  }

  /** Returns the answers that were taken back. */
  undo() {
    const step = this.#steps.pop() ?? [];
    for (const { item, corrects } of step) {
      // The server's undo would withdraw the corrected answer as well.
      if (corrects) this.#send(item, corrects);
      else this.outbox.add("undo", { item: item.id });
    }
    return step;
  }

  /** The step that a message came from, unless it was undone or is another tab's. */
  stepOf(message) {
    return this.#steps.findLast((step) => step.some((answer) => answer.message === message));
  }

  drop(dropped) {
    this.#steps = this.#steps.map((step) => step.filter((answer) => answer !== dropped)).filter((step) => step.length);
  }

  #send(item, { outcome, label }) {
    return this.outbox.add("labels", { item: item.id, outcome, label }, this.classIds.get(label));
  }
}
