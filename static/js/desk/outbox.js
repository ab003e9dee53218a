// Answers, undos and notes for one queue wait here until the server has acknowledged them.
import { call } from "../http.js";
import { afterPaint } from "./dom.js";
import { forget, isStored, parse, store, storedMessages } from "./storage.js";

// The server, and not a proxy, has read the message and will never take it. Anything else may pass.
const isFinal = ({ status, isFromApi }) => isFromApi && [400, 409, 422].includes(status);
// Forbidden, gone or archived: waiting alone will not help.
export const NEEDS_AN_ADMIN = new Set([403, 404, 423]);
const BATCH = 50;
const SET_ASIDE_MILLISECONDS = 30_000;

function randomKey() {
  // crypto.randomUUID is missing on plain HTTP.
  return [...crypto.getRandomValues(new Uint32Array(4))].map((part) => part.toString(36)).join("");
}

export class Outbox {
  #sending = false;
  #clock = 0;
  #setAsideUntil = new Map(); // by item

  /**
   * `listener` may have sent(message, reply), refused(message, error), delayed(error), adopted(message).
   * `queues` adds those that a lead switched away from, whose messages must keep their place in line.
   */
  constructor(queue, listener, queues = [queue]) {
    Object.assign(this, { queue, listener, queues: new Set(queues) });
    this.pending = storedMessages().filter((message) => this.queues.has(message.queue));
  }

  get url() {
    return `/api/v1/queues/${this.queue}`;
  }

  /** Whether all that waits would outlive this page. */
  get isStored() {
    return this.pending.every(isStored);
  }

  /** Takes on what other tabs add, in case they close first. Sending it twice stores it once. */
  followOtherTabs() {
    addEventListener("storage", ({ key, newValue, oldValue }) => {
      const message = parse(key, newValue ?? oldValue);
      if (!this.queues.has(message?.queue)) return;
      const known = this.pending.find(({ body }) => body.key === message.body.key);
      if (newValue && !known) {
        this.pending.push({ ...message, isAdopted: true });
        this.listener.adopted?.(message);
      } else if (!newValue && known?.isAdopted) {
        this.#settle(known, "sent");
      }
    });
  }

  add(route, body, classId) {
    // Later than all that wait, even if the computer's clock was put back.
    this.#clock = Math.max(this.#clock + 1, Date.now(), parseInt(this.pending.at(-1)?.body.key ?? 0) + 1);
    const message = { queue: this.queue, route, classId, body: { ...body, key: `${this.#clock}-${randomKey()}` } };
    this.pending.push(message);
    store(message);
    afterPaint(() => this.send()); // so that the next image comes first, and a grid's answers travel together
    return message;
  }

  /** In order, since an undo must follow the answer that it withdraws. Stops when the server does. */
  async send() {
    if (this.#sending) return;
    this.#sending = true;
    try {
      for (let next; (next = this.#next()).length; ) await (next.length > 1 ? this.#sendBatch(next) : this.#sendOne(next[0]));
    } catch (error) {
      this.listener.delayed?.(error);
    } finally {
      this.#sending = false;
    }
  }

  /** Only at their owner's wish. */
  discard() {
    this.pending.splice(0).forEach(forget);
  }

  /** The oldest message, with the answers to other items that follow it. */
  #next() {
    const due = this.pending.filter(({ body }) => !(this.#setAsideUntil.get(body.item) > Date.now())).slice(0, BATCH);
    const isRepeat = ({ body }, place) => due.findIndex((each) => each.body.item === body.item) < place;
    const end = due.findIndex((message, place) => message.route !== "labels" || isRepeat(message, place));
    return end < 0 ? due : due.slice(0, Math.max(end, 1));
  }

  async #sendBatch(messages) {
    const { results } = await call(`${this.url}/labels/batch`, { answers: messages.map(({ body }) => body) }).catch((error) => {
      if (!isFinal(error)) throw error;
      return { results: messages.map(() => ({ error })) };
    });
    for (const [place, message] of messages.entries()) {
      // Sent alone, a refused answer gets a status, which tells whether to keep it.
      if (results[place].error) await this.#sendOne(message);
      else this.#settle(message, "sent", results[place]);
    }
  }

  async #sendOne(message) {
    let reply;
    try {
      reply = await call(`${this.url}/${message.route}`, message.body);
    } catch (error) {
      // The item may be found again, as when its owner signs back in. Meanwhile the others go on.
      if (error.status === 404) this.#setAsideUntil.set(message.body.item, Date.now() + SET_ASIDE_MILLISECONDS);
      if (!isFinal(error)) throw error;
      return (await this.#followRename(message)) ? this.#sendOne(message) : this.#settle(message, "refused", error);
    }
    this.#settle(message, "sent", reply);
  }

  /** An admin may have renamed the class since the page was loaded. */
  async #followRename({ classId, body }) {
    if (!classId) return false;
    const name = (await call(`${this.url}/classes`)).find(({ id }) => id === classId)?.name;
    if (!name || name === body.label) return false;
    body.label = name;
    return true;
  }

  #settle(message, event, detail) {
    this.pending = this.pending.filter((each) => each !== message);
    forget(message);
    this.listener[event]?.(message, detail);
  }
}
