// On every page: sends what a closed desk left unsent, so that nobody has to find that queue again.
import { byId, element, remember } from "./dom.js";
import { NEEDS_AN_ADMIN, Outbox } from "./outbox.js";
import { owner, storedMessages } from "./storage.js";

function tell(...content) {
  const notice = element("p", { className: "notice error", role: "alert" }, ...content);
  byId("messages").prepend(notice);
  return notice;
}

async function sendLeftovers(queue) {
  const outbox = new Outbox(queue, {
    refused: (message, error) => tell(`The server did not take an answer that was waiting in this browser. ${error.message}`),
    delayed({ status, message }) {
      const waiting = `Unsent answers to queue ${queue} are kept in this browser: ${outbox.pending.length}.`;
      if (!NEEDS_AN_ADMIN.has(status)) return tell(`${waiting} The next page that you open tries again.`);
      function onclick() {
        if (!confirm("These answers will be lost for good. Discard them?")) return;
        outbox.discard();
        notice.remove();
      }
      const notice = tell(`${waiting} ${message} `, element("button", { onclick }, "Discard them"));
    },
  });
  await outbox.send();
}

remember("account", owner); // an open desk of another account sees this, and stops
const queues = new Set(storedMessages().map(({ queue }) => queue));
const desk = JSON.parse(document.getElementById("desk-settings")?.textContent ?? "{}");
desk.queues?.forEach((queue) => queues.delete(queue));
// Oldest first and one at a time: after a switch, an undo may follow an answer to the other queue.
[...queues].reduce((sent, queue) => sent.then(() => sendLeftovers(queue)), Promise.resolve());
