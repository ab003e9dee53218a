// Joins the desk to its buttons and keys.
import { Desk } from "./desk.js";
import { byId } from "./dom.js";
import { watchInstructions, watchNotices } from "./following.js";
import { openGuide, watchClasses } from "./guide.js";
import { showKeys } from "./help.js";
import { openHistory } from "./history.js";
import { listenToControls } from "./keyboard.js";
import { Keymap } from "./keymap.js";
import { openNote } from "./note.js";
import { Picker } from "./picker.js";
import { Progress } from "./progress.js";
import { owner } from "./storage.js";

const settings = JSON.parse(byId("desk-settings").textContent);
const desk = new Desk(settings);
const keymap = new Keymap(settings.classes, settings.keys);
const picker = new Picker(settings.classes, keymap, (label) => desk.answer("class", label));

const giveOutcome = ({ id }) => void (desk.answer(id) && picker.clear());

const ACTIONS = {
  ...desk.viewer.actions,
  class: ({ label }) => picker.pick(label),
  choice: ({ place }) => picker.pickSuggestion(place),
  none_of_these: giveOutcome,
  cannot_tell: giveOutcome,
  skip: giveOutcome,
  undo: () => desk.undo(),
  grid: () => desk.toggleGrid(),
  note: (action, item = desk.current) => item && openNote(item, (text) => desk.addNote(item, text)),
  history: () => openHistory(desk.outbox, desk.visit, (row) => desk.correct(row)),
  guide: () => openGuide(settings.classes),
  help: () => byId("help").showModal(),
  move: ({ step }) => (desk.isGrid ? desk.grid : desk.viewer).move(step),
  select: () => void (desk.isGrid && desk.grid.toggle()),
  select_all: () => desk.isGrid && desk.grid.toggleAll(),
  leave: () => picker.clear() || (desk.isGrid ? desk.grid.select([]) : desk.viewer.fit() || desk.keepAnswer()),
};

listenToControls(keymap, picker, ACTIONS);
new Progress(desk, settings.progress);
showKeys(keymap);
watchInstructions(desk.outbox);
watchNotices();
watchClasses(desk.outbox, settings.classes);
desk.addEventListener("change", () => picker.suggest(desk.current?.choices));

byId("select-all").onclick = () => desk.grid.toggleAll();
byId("keep-answer").onclick = () => desk.keepAnswer();
byId("show-skipped").onclick = () => {
  desk.tray.includeSkipped = true;
  desk.refill();
};

addEventListener("beforeunload", (event) => desk.outbox.pending.length && !(desk.isLeaving && desk.outbox.isStored) && event.preventDefault());
addEventListener("online", () => desk.keepUp());
addEventListener("storage", ({ key, newValue }) => {
  // Someone else has signed in. What is unsent waits in storage until its owner is back.
  if (key !== "desk:account" || !newValue || JSON.parse(newValue) === owner) return;
  desk.isLeaving = true;
  location.reload();
});

setInterval(() => desk.keepUp(), 1500);
desk.changed();
desk.outbox.send();
desk.refill();
