import { byId, thumbnail } from "./dom.js";

let draftOf = null; // closing the dialog by mistake keeps what was written

/** `save` takes the note's text. */
export function openNote(item, save) {
  const [form, field] = [byId("note-form"), byId("note-text")];
  if (draftOf !== item.id) field.value = "";
  draftOf = item.id;
  const picture = form.querySelector("img");
  picture.replaceWith(thumbnail(item.picture.src, picture.alt));
  field.onkeydown = (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    form.requestSubmit();
  };
  form.onsubmit = () => {
    if (field.value.trim()) save(field.value.toWellFormed());
    draftOf = null;
  };
  byId("note").showModal();
}
