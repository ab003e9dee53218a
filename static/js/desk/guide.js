// Each class's description and examples.
import { call } from "../http.js";
import { byId, element, setText, thumbnail } from "./dom.js";
import { folded } from "./search.js";

const CLASSES_SHOWN = 100;
const WATCH_MILLISECONDS = 60_000;

export function describe({ name, description, example_thumbnails }) {
  const pictures = example_thumbnails.map((src) => thumbnail(src, `An example of ${name}`, "lazy"));
  const words = element("p", {}, element("strong", {}, name), description && " ", description);
  return element("div", { className: "described" }, words, pictures.length && element("div", {}, ...pictures));
}

export function openGuide(classes) {
  const field = byId("guide-search");
  function draw() {
    const wanted = folded(field.value.trim());
    const found = classes.filter(({ name, description }) => folded(`${name} ${description}`).includes(wanted));
    byId("guide-list").replaceChildren(...found.slice(0, CLASSES_SHOWN).map(describe));
    const more = found.length > CLASSES_SHOWN ? `The first ${CLASSES_SHOWN} of ${found.length}. Search to find the others.` : "";
    setText(byId("guide-status"), found.length ? more : "No class has that in its name or description.");
  }
  Object.assign(field, { value: "", oninput: draw });
  draw();
  byId("guide").showModal();
}

/** An image of a class that this page lacks would get "none of these", which counts as a bug. */
export function watchClasses(outbox, classes) {
  const names = (list) => JSON.stringify(list.map(({ name }) => name));
  async function look() {
    const latest = !document.hidden && (await call(`${outbox.url}/classes`).catch(() => null));
    if (latest) byId("classes-changed").hidden = names(latest) === names(classes);
  }
  setInterval(look, WATCH_MILLISECONDS);
  addEventListener("focus", look);
}
