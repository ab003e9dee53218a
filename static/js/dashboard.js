// Keeps the dashboard current by fetching the same page again, so figures are formatted in one place.
import { pause } from "./http.js";
import { costsHaveChanged } from "./sign-off.js";

/** Changes only what differs, so the focus, open disclosures and loaded images stay. */
function update(shown, fresh) {
  for (const name of shown.getAttributeNames()) if (name !== "open" && !fresh.hasAttribute(name)) shown.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (shown.getAttribute(name) !== value) shown.setAttribute(name, value);
  if (shown.innerHTML === fresh.innerHTML) return shown;
  // Matched by tag and id, since a section that comes or goes moves the others.
  const spare = new Set(shown.childNodes);
  const parts = [...fresh.childNodes].map((part) => {
    const old = part.tagName && [...spare].find(({ tagName, id }) => tagName === part.tagName && id === part.id);
    return spare.delete(old) ? update(old, part) : part;
  });
  for (const node of spare) node.remove();
  parts.forEach((part, at) => shown.childNodes[at] === part || shown.insertBefore(part, shown.childNodes[at] ?? null));
  return shown;
}

const figures = () => document.getElementById("figures").textContent;

async function refresh() {
  const response = await fetch(location.href, { redirect: "error", signal: AbortSignal.timeout(30_000) });
  if (!response.ok) throw new Error(response.statusText);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  const before = figures();
  for (const shown of document.querySelectorAll("[data-live]")) update(shown, page.getElementById(shown.id));
  for (const shown of document.querySelectorAll("[data-switched]")) shown.hidden = page.getElementById(shown.id).hidden;
  // A plan reads every label, which is too much to repeat for a large pool.
  if (figures() !== before && !document.getElementById("as-of")) costsHaveChanged();
}

// Tab stops at the curve once, and these keys move along it.
addEventListener("keydown", (event) => {
  const { key, target: point, altKey, metaKey } = event;
  if (!point.matches?.(".readings > a") || altKey || metaKey) return;
  const { firstElementChild: Home, lastElementChild: End } = point.parentElement;
  const next = { ArrowLeft: point.previousElementSibling, ArrowRight: point.nextElementSibling, Home, End }[key];
  if (!next) return;
  event.preventDefault();
  next.focus();
});

for (;;) {
  await pause(3000);
  if (document.hidden) continue;
  document.getElementById("stale").hidden = await refresh().then(() => true, () => false);
}
