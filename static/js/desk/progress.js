// The overview: the queue's answers, this visit's figures and the last few answers.
// It counts answers and not labels, since a count that stood still would give away a second or gold answer.
import { call } from "../http.js";
import { afterPaint, byId, element, setCount, setText, thumbnail } from "./dom.js";
import { wordsFor } from "./visit.js";

const RECENT = 5;
const ROUND = 100; // without a budget, the bar runs to the next multiple
const WATCH_MILLISECONDS = 10_000;

const written = (number) => number.toLocaleString("en");

export class Progress {
  #rows = new WeakMap(); // by answer
  #isDue = false;

  constructor(desk, { answers, budget }) {
    Object.assign(this, { desk, budget, others: answers }); // all but what this visit added
    desk.addEventListener("change", () => this.#drawSoon());
    setInterval(() => this.#look(), WATCH_MILLISECONDS);
    this.#draw();
  }

  /** The next image does not wait for this. */
  #drawSoon() {
    if (this.#isDue) return;
    this.#isDue = true;
    afterPaint(() => this.#draw());
  }

  async #look() {
    const { outbox, visit } = this.desk;
    const added = visit.added;
    // While an answer is on its way, nobody knows whether the server's count has it.
    const isStill = () => !outbox.pending.length && visit.added === added;
    const latest = !document.hidden && isStill() && (await call(`${outbox.url}/progress`).catch(() => null));
    if (!latest || !isStill()) return;
    [this.others, this.budget] = [latest.answers - added, latest.budget];
    this.#draw();
  }

  #draw() {
    this.#isDue = false;
    const { standing, added, pace } = this.desk.visit;
    const answers = [...standing.values()].filter(({ outcome }) => outcome !== "skip");
    const bugs = answers.filter(({ feedback }) => feedback?.wrong).length;
    setCount(byId("answers"), answers.length, answers.length === 1 ? "answer" : "answers");
    if (this.desk.tellsBugs) setCount(byId("bugs"), bugs, bugs === 1 ? "bug" : "bugs");
    byId("pace").hidden = !pace;
    if (pace) setCount(byId("pace"), pace < 10 ? +pace.toFixed(1) : Math.round(pace), "a minute");
    this.#drawBar(this.others + added);
    this.#drawRecent(answers.slice(-RECENT).reverse());
  }

  #drawBar(total) {
    const goal = this.budget ?? (Math.floor(total / ROUND) + 1) * ROUND;
    const text = this.budget === null ? `${written(total)} answered, ${goal - total} more to ${written(goal)}` : `${written(total)} answered, of a budget of ${written(goal)}`;
    if (byId("progress-text").textContent !== text) byId("progress").value = this.budget === null ? (total % ROUND) / ROUND : total / (goal || 1);
    setText(byId("progress-text"), text);
  }

  #drawRecent(answers) {
    const [list, rows] = [byId("recent"), answers.map((answer) => this.#row(answer))];
    if (rows.length !== list.children.length || rows.some((row, place) => row !== list.children[place])) list.replaceChildren(...rows);
  }

  #row(answer) {
    const { item, outcome, label, feedback } = answer;
    if (!this.#rows.has(answer)) {
      const onclick = () => this.desk.correct({ ...item, item: item.id, outcome, label });
      const parts = [element("span", { className: "said" }, wordsFor(answer)), element("span", { className: "chip bug", hidden: true }, "Bug")];
      const button = element("button", { onclick, ariaLabel: "Change this answer", title: "Change this answer" });
      this.#rows.set(answer, element("li", {}, thumbnail(item.picture?.src ?? item.thumbnail_url), ...parts, button));
    }
    const row = this.#rows.get(answer);
    row.querySelector(".chip").toggleAttribute("hidden", !feedback?.wrong);
    return row;
  }
}
