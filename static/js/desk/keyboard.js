// Turns key presses and buttons into the actions of the desk, or of Review.
import { codeOf } from "./keymap.js";

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const MAY_REPEAT = new Set(["zoom_in", "zoom_out"]); // a held key must never answer unseen images

function meaningOf(event, keymap, picker) {
  const { key, target } = event;
  const isSearching = picker.query !== "";
  if (event.ctrlKey || event.metaKey) {
    if (isSearching || event.altKey || event.shiftKey) return null;
    // These two follow the letter, as in other programs, and the place only on other alphabets.
    const letter = /^[a-z]$/i.test(key) ? key.toUpperCase() : event.code.replace("Key", "");
    return { Z: { id: "undo" }, A: { id: "select_all" } }[letter];
  }
  if (key === "Escape") return { id: "leave" };
  if (!isSearching && !event.altKey) {
    if (key === "?") return { id: "help" };
    if (ARROWS[key] && !target.closest("#instructions")) return { id: "move", step: ARROWS[key] };
    if (key === " " && !target.matches("button, summary")) return { id: "select" };
    if (key === "Backspace" && !keymap.isTyping) return { id: "undo" };
  }
  const action = keymap.actionOf(codeOf(event));
  if (!action || !keymap.isTyping) return event.altKey ? null : action;
  if (event.altKey) return action;
  // On AZERTY the key of 2 types "é", which may start a name.
  return keymap.needsAlt(action.id) || isSearching || picker.startsAName(key) ? null : action;
}

function listenToKeys(keymap, picker, perform) {
  document.addEventListener("keydown", (event) => {
    if (event.isComposing || !event.key || event.defaultPrevented || document.querySelector("dialog[open], :popover-open")) return;
    const action = meaningOf(event, keymap, picker);
    if (!action) picker.catchTyping(event);
    else if (event.repeat && !action.step && !MAY_REPEAT.has(action.id)) event.preventDefault();
    else if (perform(action) !== false) event.preventDefault();
    keymap.learnFrom(event);
  });
}

/** Each of `actions` takes the action asked for, and returns false if its key is left to the browser. */
export function listenToControls(keymap, picker, actions) {
  const perform = (action) => (actions[action.id.split(":")[0]] ?? (() => false))(action);
  const buttons = [...document.querySelectorAll("[data-action]")];
  function showCaps() {
    for (const { id } of keymap.actions) {
      const cap = buttons.find(({ dataset }) => dataset.action === id)?.querySelector("kbd");
      if (cap) cap.textContent = keymap.capOf(id);
    }
  }
  listenToKeys(keymap, picker, perform);
  for (const button of buttons) button.onclick = () => void perform({ id: button.dataset.action });
  // A click leaves the focus where it was: otherwise the next Space would press that button again.
  addEventListener("mousedown", (event) => event.target.closest?.(".tools, .choices, .recent") && event.preventDefault());
  keymap.addEventListener("change", showCaps);
  showCaps();
}
