// What the desk says: why it is empty, what an answer found, and what has gone wrong.
import { byId, element, plural, setText, thumbnail } from "./dom.js";
import { NEEDS_AN_ADMIN } from "./outbox.js";
import { wordsFor } from "./visit.js";

const WHY_EMPTY = {
  scoring: "Images are being scored. They appear here by themselves.",
  failed: "Scoring stopped before it was done, and no image is ready to label. A lead can try again.",
  held: "Other people hold the work that is left. Any that they leave will appear here.",
  held_by_you: "In another queue, you hold images that are left here. Answer them there, or close that page and wait for your hold to run out.",
  skipped: "The only free images are those that you skipped.",
  finished: "Finished: no image in this queue needs your answer.",
  paused: "This queue is paused. It goes on here by itself when a lead opens it.",
  closed: "A lead has closed this queue, so there is nothing more to label.",
  budget: "This queue's label budget is used up. A lead can raise it.",
  not_assigned: "You are not assigned to this queue. A lead can add you.",
  // The desk's own.
  gone: "This queue has been deleted, or you are no longer in its project.",
  delayed: "No image can be fetched for now.",
};
const AT_AN_END = new Set(["finished", "closed", "budget"]);
const WHY_GOVERNED = {
  held: "has reserved the rest of its budget for images that people hold",
  budget: "has used up its label budget",
  not_assigned: "is assigned to other people",
  paused: "is paused",
  closed: "is closed",
};

function whyEmpty(reason, isGoverned) {
  if (!isGoverned) return WHY_EMPTY[reason];
  return `The images that are left are also in a lead's queue, which ${WHY_GOVERNED[reason]}. Its rules hold here too.`;
}

/** `item` is the image that is due, and `isShown` whether anything is on the stage. */
export function showWaiting(item, isShown, emptyBecause, isGoverned) {
  const broken = item?.isBroken && "This image does not load. It is tried again by itself, or you can skip it.";
  byId("waiting").hidden = isShown;
  setText(byId("waiting-text"), isShown ? "" : broken || (!item && whyEmpty(emptyBecause, isGoverned)) || "Loading…");
  byId("show-skipped").hidden = Boolean(item) || emptyBecause !== "skipped";
  byId("way-on").hidden = Boolean(item) || !AT_AN_END.has(emptyBecause);
}

export function showBanner(item, correction) {
  const prediction = item?.predicted == null ? "" : `Model says ${item.predicted}`;
  const text = correction ? `Correcting your answer: ${wordsFor(correction)}` : prediction;
  setText(byId("banner").firstChild, text);
  byId("banner").hidden = !text;
  byId("keep-answer").hidden = !correction;
}

export function showUnsent(count) {
  setText(byId("unsent"), count ? `Saving ${count}…` : "All saved.");
}

export function showFeedback(item, headline, detail, { tone = "", reason = "" } = {}) {
  const why = reason && element("small", { id: "reason" }, `${reason[0].toUpperCase()}${reason.slice(1)}.`);
  byId("feedback").className = `feedback ${tone}`;
  byId("feedback").replaceChildren(thumbnail(item.picture?.src ?? item.thumbnail_url), element("span", {}, element("strong", {}, headline), element("span", {}, detail), why));
}

/** What the answers of one step found, once the server has replied to them all. It must be as true of a second or gold answer. */
export function showVerdict(step, tellsBugs) {
  const [{ item, outcome, label, feedback }] = step;
  const { predicted, wrong, reason, bug_number: number } = feedback;
  if (outcome === "skip") return showFeedback(item, step.length > 1 ? `${step.length} skipped` : "Skipped", "Left for the others.");
  if (step.length > 1) {
    const bugs = step.filter((answer) => answer.feedback.wrong);
    const headline = `${step.length} images: ${tellsBugs ? plural(bugs.length, "bug") : "saved"}`;
    return showFeedback((bugs[0] ?? step[0]).item, headline, `You said ${label ?? wordsFor(step[0]).toLowerCase()}.`, { tone: bugs.length ? "bug" : "" });
  }
  if (outcome === "cannot_tell") showFeedback(item, "Cannot tell", "That counts neither for the model nor against it.", { reason });
  else if (wrong === null) showFeedback(item, "Saved", `You said ${label ?? "none of these"}.`);
  else if (wrong) showFeedback(item, `Model said ${predicted}: ${number ? `bug ${number}` : "you disagree"}`, `${number ? "Good find! " : ""}You said ${label ?? "none of these"}.`, { tone: "bug", reason });
  else showFeedback(item, `Model said ${predicted} too`, "You agree with it.", { reason });
}

export function showTrouble(text) {
  setText(byId("trouble"), text ?? "");
  byId("trouble").hidden = !text;
}

/** Why the server could not be reached. `onLeave` is called before going to sign in. */
export function showDelay({ status, message }, isStored, onLeave) {
  const kept = isStored ? "Your answers are kept in this browser" : "Do not close this page: the browser's storage is full or off. Your answers are kept only here";
  if (NEEDS_AN_ADMIN.has(status)) return showTrouble(`${message} ${kept}.`);
  if (status === 507) return showTrouble(`The server's disk is full. ${kept}, and will be sent when it has room.`);
  if (status !== 401) return showTrouble(`The server does not answer. ${kept}, and will be sent when it is back.`);
  const target = isStored ? "_self" : "_blank";
  if (byId("trouble").querySelector("a")?.target === target) return;
  showTrouble(`Your sign-in has ended. ${kept}. `);
  const href = `/sign-in/?next=${encodeURIComponent(location.pathname)}`;
  byId("trouble").append(element("a", { href, target, onclick: onLeave }, "Sign in again"));
}
