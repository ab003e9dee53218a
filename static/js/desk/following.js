// Follows what a lead changes. Nothing is reloaded, so what is on screen, unsent or ready to undo all stays.
import { call } from "../http.js";
import { byId, recall, remember } from "./dom.js";

const WATCH_MILLISECONDS = 5000;

/** Replaces these parts with what the server shows now. Returns whether it could. */
async function redraw(selector) {
  const address = location.href;
  const text = await fetch(address).then((reply) => reply.text(), () => "");
  const page = new DOMParser().parseFromString(text, "text/html");
  const parts = page.querySelectorAll(selector);
  if (!parts.length || address !== location.href) return false;
  document.title = page.title;
  page.querySelector("[data-job]")?.remove(); // nothing would move its bar
  document.querySelectorAll(selector).forEach((part, place) => part.replaceWith(parts[place]));
  return true;
}

/** The desk goes on as it is, under the other queue's name. */
export function followSwitch(outbox, queue) {
  outbox.queue = queue;
  outbox.queues.add(queue);
  history.replaceState(null, "", `/queues/${queue}/label/`);
  redraw("[data-of-queue]");
}

/** A job's own warnings may name files, and a name can give a class away. The desk's notices do not. */
export function watchNotices() {
  addEventListener("jobdone", () => redraw("[data-stay]"));
  // The preprocessing check outlasts the queue's job, and may end in a warning.
  const awaitsCheck = () => document.querySelector("[data-checking]:not(:has([data-job]))");
  setInterval(() => !document.hidden && awaitsCheck() && redraw("[data-stay]"), WATCH_MILLISECONDS);
}

/** Instructions that were folded away stay so, until the lead changes them. */
export function watchInstructions(outbox) {
  const shown = () => JSON.parse(byId("instructions-text").textContent);
  function foldIfRead() {
    const details = byId("instructions");
    details.open = recall(`read:${outbox.queue}`) !== shown();
    details.ontoggle = () => {
      remember(`read:${outbox.queue}`, details.open ? null : shown());
      if (!details.open) byId("instructions-changed").hidden = true;
    };
  }
  async function look() {
    const latest = !document.hidden && (await call(`${outbox.url}/instructions`).catch(() => null));
    if (!latest || latest.instructions === shown() || !(await redraw("#instructions"))) return;
    foldIfRead();
    byId("instructions-changed").hidden = false;
  }
  foldIfRead();
  setInterval(look, WATCH_MILLISECONDS);
  addEventListener("focus", look);
}
