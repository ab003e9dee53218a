// The filters' counts read the whole pool, so they come after the grid.
const panel = document.getElementById("counts");
const toggle = document.getElementById("show-filters");

async function count() {
  try {
    const response = await fetch(panel.dataset.from, { redirect: "error" });
    if (!response.ok) throw new Error(response.statusText);
    panel.innerHTML = await response.text();
  } catch {
    panel.firstElementChild.textContent = "The filters could not be loaded. Reload the page to try again.";
  }
  panel.removeAttribute("aria-busy");
}

toggle?.addEventListener("click", () => toggle.setAttribute("aria-expanded", panel.classList.toggle("open")));
if (panel) count();
