const SMALL_SIDE = 128;

export const byId = (id) => document.getElementById(id);

/** Strings among the children stay text. */
export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

export function thumbnail(src, alt = "", loading = "eager") {
  const picture = element("img", { loading, alt, src, draggable: false });
  const markSmall = () => picture.classList.toggle("small", Math.max(picture.naturalWidth, picture.naturalHeight) <= SMALL_SIDE);
  picture.onload = markSmall;
  markSmall();
  return picture;
}

/** Screen readers read a live region again whenever it is written to. */
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

/** A large figure, with its words beside or beneath it. */
export function setCount(node, count, words) {
  const figure = count.toLocaleString("en");
  if (node.textContent !== `${figure} ${words}`) node.replaceChildren(element("strong", {}, figure), ` ${words}`);
}

/** For work that should not hold up the frame that is due. */
export const afterPaint = (work) => requestAnimationFrame(() => setTimeout(work));

export const plural = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

export const clamp = (value, low, high) => Math.max(low, Math.min(high, value));

/** Small preferences. They are not worth an error when storage is full or forbidden. */
export function remember(name, value) {
  try {
    localStorage.setItem(`desk:${name}`, JSON.stringify(value));
  } catch {}
}

export function recall(name) {
  try {
    return JSON.parse(localStorage.getItem(`desk:${name}`));
  } catch {
    return null;
  }
}
