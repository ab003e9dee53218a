// The classes to choose from: a button each or, with too many for the keys, suggestions and a search.
import { byId, clamp, element, setText } from "./dom.js";
import { describe } from "./guide.js";
import { folded, search } from "./search.js";

const MATCHES_SHOWN = 30;
// Past these, the buttons get smaller type, or a third column.
const SHORT_NAME = 22;
const SHORT_WORD = 11;
const FEW_CLASSES = 12;

const isLong = (name) => name.length > SHORT_NAME || name.split(/[\s-]/).some((word) => word.length > SHORT_WORD);

export class Picker {
  #field = byId("search");
  #list = byId("classes");
  #suggestions = [];
  #matches = [];
  #active = 0;

  /** `choose` takes a class name, and returns whether an image got it. */
  constructor(classes, keymap, choose) {
    Object.assign(this, { keymap, choose, classes: new Map(classes.map((each) => [each.name, each])) });
    this.names = [...this.classes.keys()];
    this.#list.classList.toggle("wordy", this.names.some(isLong));
    this.#list.classList.toggle("many", !keymap.isTyping && classes.length > FEW_CLASSES);
    keymap.addEventListener("change", () => this.#draw());
    this.#draw();
    if (!keymap.isTyping) return;
    Object.assign(this.#field, { hidden: false, oninput: () => this.#search(), onkeydown: (event) => this.#steer(event) });
    this.#list.role = "listbox";
    // On a tablet, focus would bring up a keyboard over the image.
    if (matchMedia("(pointer: fine)").matches) this.#field.focus();
  }

  get query() {
    return this.#field.value.trim();
  }

  /** The likeliest few classes of the image to be answered next. */
  suggest(names = []) {
    if (!this.keymap.isTyping || String(names) === String(this.#suggestions)) return;
    this.#suggestions = names;
    this.#draw();
  }

  pick(name) {
    if (name !== undefined && this.choose(name)) this.clear();
  }

  pickSuggestion(place) {
    if (!this.query) this.pick(this.#suggestions[place]);
  }

  /** Returns whether there was a search to clear. */
  clear() {
    if (!this.#field.value) return false;
    this.#field.value = "";
    this.#search();
    return true;
  }

  startsAName(key) {
    return key.length === 1 && this.names.some((name) => folded(name).startsWith(folded(key)));
  }

  /** A letter goes to the search, wherever the focus is. */
  catchTyping({ key, ctrlKey, metaKey }) {
    if (this.keymap.isTyping && /^\S$/u.test(key) && !ctrlKey && !metaKey) this.#field.focus();
  }

  #search() {
    this.#matches = this.query ? search(this.names, this.query, this.#suggestions).slice(0, MATCHES_SHOWN) : [];
    this.#active = 0;
    this.#draw();
  }

  #steer(event) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!this.query || event.isComposing || !(step || event.key === "Enter")) return;
    event.preventDefault();
    if (!step) return this.pick(this.#matches[this.#active]);
    this.#active = clamp(this.#active + step, 0, this.#matches.length - 1);
    this.#draw();
  }

  #draw() {
    const { actions, isTyping } = this.keymap;
    let buttons;
    if (!isTyping) buttons = actions.filter(({ label }) => label).map(({ id, label }) => this.#button(label, id));
    else if (this.query) buttons = this.#matches.map((name) => this.#button(name));
    else buttons = this.#suggestions.map((name, place) => this.#button(name, actions.find((each) => each.place === place)?.id));
    const focused = [...this.#list.children].indexOf(document.activeElement);
    this.#list.replaceChildren(...buttons);
    buttons[focused]?.focus();
    if (isTyping) this.#markActive(buttons);
  }

  #markActive(buttons) {
    const active = this.query ? buttons[this.#active] : undefined;
    buttons.forEach((each, place) => Object.assign(each, { id: `option-${place}`, role: "option", tabIndex: -1, ariaSelected: each === active }));
    this.#list.hidden = !buttons.length;
    this.#field.ariaExpanded = buttons.length > 0;
    this.#field.setAttribute("aria-activedescendant", active?.id ?? "");
    active?.scrollIntoView({ block: "nearest" });
    setText(byId("no-match"), this.query && !active ? "No class has that in its name." : "");
    this.#explain(active && this.#matches[this.#active]);
  }

  #button(name, actionId) {
    const explain = () => this.#explain(name);
    const cap = actionId && element("kbd", {}, this.keymap.capOf(actionId));
    return element("button", { onclick: () => this.pick(name), onpointerenter: explain, onfocus: explain }, cap, name);
  }

  #explain(name) {
    const { description, examples = [] } = this.classes.get(name) ?? {};
    byId("about").replaceChildren(...(description || examples.length ? [describe(this.classes.get(name))] : []));
  }
}
