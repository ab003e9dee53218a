// The list of keys, where each can be changed.
import { byId, element, setText } from "./dom.js";
import { canBind, codeOf } from "./keymap.js";

const say = (text) => setText(byId("help-status"), text);

export function showKeys(keymap) {
  let waiting = null; // the action whose new key comes next

  const rows = keymap.actions.map((action) => {
    const onclick = () => wait(action, `Press the new key for “${action.title}”, or Esc.`);
    const button = element("button", { onclick }, element("kbd"), action.title);
    button.dataset.binding = action.id;
    return button;
  });

  function draw() {
    for (const button of rows) {
      const id = button.dataset.binding;
      button.querySelector("kbd").textContent = id === waiting?.id ? "…" : keymap.capOf(id);
    }
  }

  function wait(action, text) {
    waiting = action;
    say(text);
    draw();
  }

  const report = (saving) => saving.then(() => say("Saved."), (error) => say(`Not saved. ${error.message}`));

  byId("help").addEventListener("keydown", (event) => {
    if (!waiting || event.key === "Tab") return;
    event.preventDefault();
    if (event.key === "Escape") return wait(null, "");
    if (!canBind(codeOf(event))) return say("That key has a job already. Try a letter, a digit, a mark or a function key.");
    keymap.learnFrom(event);
    report(keymap.bind(waiting.id, codeOf(event)));
    wait(null, "Saving…");
  });
  byId("help").onclose = () => wait(null, "");
  byId("reset-keys").onclick = () => report(keymap.reset());
  byId("bindings").replaceChildren(...rows);
  keymap.addEventListener("change", draw);
  draw();
}
