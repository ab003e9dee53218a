// What the components of labelapp/web/components.py need beyond HTML.
const MARGIN = 4;

addEventListener("click", ({ target }) => {
  const opener = target.closest?.("[data-opens]");
  if (opener) document.getElementById(opener.dataset.opens).showModal();
});

// A name's field takes the place of its title until it is saved, or given up.
function editName(name, isEditing) {
  const [title, pencil, form] = name.children;
  title.hidden = pencil.hidden = isEditing;
  form.hidden = !isEditing;
  (isEditing ? form.elements.name : pencil).focus();
  if (isEditing) form.elements.name.select();
}
addEventListener("click", ({ target }) => target.closest?.("[data-renames]") && editName(target.closest(".name"), true));
addEventListener("reset", ({ target }) => target.matches(".name form") && editName(target.parentElement, false));
addEventListener("keydown", ({ key, target }) => key === "Escape" && target.closest?.(".name form")?.reset());

// Not navigator.clipboard, which a server on plain HTTP does not get.
addEventListener("click", ({ target }) => {
  if (!target.matches?.("[data-copies]")) return;
  getSelection().selectAllChildren(target.parentElement.querySelector(".secret"));
  if (document.execCommand("copy")) target.textContent = "Copied";
});

// The browser can only point at a field that it refuses if that field is in view.
addEventListener("invalid", ({ target }) => target.closest("details")?.setAttribute("open", ""), true);

// A menu opens beside its button, on the side that has room. Toggle events do not bubble.
addEventListener("toggle", ({ target: menu, newState }) => {
  if (newState !== "open" || !menu.matches(".menu")) return;
  const button = menu.previousElementSibling.getBoundingClientRect();
  const fitsBelow = button.bottom + menu.offsetHeight + MARGIN < innerHeight;
  const top = fitsBelow ? button.bottom + MARGIN : button.top - menu.offsetHeight - MARGIN;
  Object.assign(menu.style, {
    position: "absolute",
    top: `${scrollY + Math.max(MARGIN, top)}px`,
    left: `${Math.max(MARGIN, button.right - menu.offsetWidth)}px`,
  });
}, true);
