// Joins Review to its buttons and keys, which are the lead's own at the desk.
import { byId, setText } from "../desk/dom.js";
import { listenToControls } from "../desk/keyboard.js";
import { Keymap } from "../desk/keymap.js";
import { Picker } from "../desk/picker.js";
import { Review } from "./review.js";

const settings = JSON.parse(byId("review-settings").textContent);
const review = new Review();
const keymap = new Keymap(settings.classes, settings.keys);
const picker = new Picker(settings.classes, keymap, (label) => review.decide("label", label));

const giveOutcome = ({ id }) => void (review.decide("outcome", id) && picker.clear());

const ACTIONS = {
  ...review.viewer.actions,
  class: ({ label }) => picker.pick(label),
  choice: ({ place }) => picker.pickSuggestion(place),
  none_of_these: giveOutcome,
  cannot_tell: giveOutcome,
  skip: () => review.skip(),
  undo: () => review.reopen(),
  move: ({ step }) => !byId("case").contains(document.activeElement) && review.viewer.move(step),
  leave: () => void (picker.clear() || review.viewer.fit() || review.keep()),
};

function showKeys() {
  const opinions = [...byId("case").querySelectorAll(".opinions button")];
  const labels = opinions.filter(({ name }) => name === "label").map(({ value }) => value);
  picker.suggest(labels);
  for (const opinion of opinions) {
    const { name, value } = opinion;
    const action = keymap.actions.find(({ id, label, place }) => (name === "label" ? label === value || place === labels.indexOf(value) : id === value));
    setText(opinion.querySelector("kbd"), action ? keymap.capOf(action.id) : "");
  }
}

listenToControls(keymap, picker, ACTIONS);
for (const source of [review, keymap]) source.addEventListener("change", showKeys);
byId("case").onclick = ({ target }) => {
  const opinion = target.closest(".opinions button");
  if (opinion && review.decide(opinion.name, opinion.value)) picker.clear();
};
byId("latest").onclick = ({ target }) => target.value && review.reopen(target.value);
addEventListener("beforeunload", (event) => review.unsent.size && event.preventDefault());
review.changed();
