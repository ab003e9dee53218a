// The second click of a double click sends nothing. On a quick server it would land on the next
// page, where the same spot may hold another dispute, or the button that confirms.
addEventListener("click", (event) => {
  const button = event.target.closest?.("button");
  if (event.detail > 1 && button?.type === "submit" && button.form?.getAttribute("method") === "post") event.preventDefault();
});

// Back shows a page with the ids that its forms had. A plain button, such as Archive, that is pressed
// again there is meant to act again. A filled-in form or a confirmation still counts as sent.
addEventListener("pageshow", ({ persisted }) => {
  if (!persisted && performance.getEntriesByType("navigation")[0]?.type !== "back_forward") return;
  for (const id of document.querySelectorAll("input[name=form_id]")) {
    if (id.form.querySelector("input:not([type=hidden]), select, textarea, [name=confirmed]")) continue;
    id.value = [...crypto.getRandomValues(new Uint8Array(16))].map((byte) => byte.toString(16).padStart(2, "0")).join("");
  }
});
