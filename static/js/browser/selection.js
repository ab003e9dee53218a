// Ticks images: one, a run with Shift, the page, or all that match. Once one is ticked, a click on another ticks it too.
const form = document.getElementById("selection");

function selecting() {
  const boxes = [...form.querySelectorAll("[name=entry]")];
  const [wholePage, exportLink, gold] = ["whole-page", "export", "gold"].map((id) => document.getElementById(id));
  const all = form.elements.all_of;
  const filtered = exportLink.href;
  let last = null;

  function show() {
    const ticked = boxes.filter((box) => box.checked).map((box) => box.value);
    if (all && ticked.length < boxes.length) all.checked = false;
    if (wholePage) Object.assign(wholePage, { checked: ticked.length === boxes.length, indeterminate: ticked.length > 0 && ticked.length < boxes.length });
    document.getElementById("selected").textContent = `${Number(all?.checked ? all.value : ticked.length).toLocaleString("en")} selected`;
    exportLink.href = all?.checked || !ticked.length ? filtered : `${new URL(filtered).pathname}?entries=${ticked}`;
    if (gold) gold.hidden = Boolean(all?.checked);
  }

  function tick(some, isTicked) {
    for (const box of some) box.checked = isTicked;
    show();
  }

  function tickUpTo(position, isRun) {
    const from = isRun ? (last ?? position) : position;
    tick(boxes.slice(Math.min(from, position), Math.max(from, position) + 1), boxes[position].checked);
    last = position;
  }

  boxes.forEach((box, position) => {
    box.addEventListener("click", ({ shiftKey }) => tickUpTo(position, shiftKey));
    box.nextElementSibling.addEventListener("click", (event) => {
      const opens = !event.detail || event.ctrlKey || event.metaKey; // by Enter, or in a new tab
      if (opens || !boxes.some((each) => each.checked)) return;
      event.preventDefault();
      box.checked = !box.checked;
      tickUpTo(position, event.shiftKey);
    });
  });
  wholePage?.addEventListener("change", () => tick(boxes, wholePage.checked));
  all?.addEventListener("change", () => tick(boxes, true));
  document.getElementById("select-none").addEventListener("click", () => {
    tick(boxes, false);
    wholePage.focus();
  });
  gold?.addEventListener("click", () => {
    form.action = gold.dataset.action;
    form.submit();
    form.removeAttribute("action"); // Back may show this page again.
  });
  // Enter would press the form's first button, whichever dialog is open.
  form.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || !event.target.matches("input, select")) return;
    event.preventDefault();
    event.target.closest("dialog")?.querySelector(".primary").click();
  });
  form.addEventListener("toggle", ({ target, newState }) => newState === "open" && target.querySelector("input, select")?.focus(), true);
  addEventListener("pageshow", show);
  show();
}

if (form) selecting();
