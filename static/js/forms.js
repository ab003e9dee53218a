// The second click of a double click sends nothing. On a quick server it would land on the next
// page, where the same spot may hold another dispute, or the button that confirms.
addEventListener("click", (event) => {
  const button = event.target.closest?.("button");
  if (event.detail > 1 && button?.type === "submit" && button.form?.getAttribute("method") === "post") event.preventDefault();
});
