// Keeps the dashboard current by fetching the same page again, so figures are formatted in one place.
import { drawCharts } from "./charts.js";
import { pause } from "./http.js";
import { showPlan } from "./sign-off.js";

const draw = () => drawCharts(JSON.parse(document.getElementById("chart-data").textContent));

async function refresh() {
  const response = await fetch(location.href, { redirect: "error", signal: AbortSignal.timeout(30_000) });
  if (!response.ok) throw new Error(response.statusText);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  let hasChanged = false;
  for (const shown of document.querySelectorAll("[data-live]")) {
    const fresh = page.getElementById(shown.id);
    if (fresh.innerHTML === shown.innerHTML) continue;
    const scrolled = shown.querySelector(".scrolls")?.scrollTop;
    shown.replaceWith(fresh);
    if (scrolled) fresh.querySelector(".scrolls")?.scrollTo(0, scrolled);
    hasChanged = true;
  }
  for (const shown of document.querySelectorAll("[data-switched]")) shown.hidden = page.getElementById(shown.id).hidden;
  if (!hasChanged) return;
  draw();
  // A plan reads every label, which is too much to repeat for a large pool. Typing still asks for one.
  if (!document.getElementById("as-of") || !document.getElementById("plan").value) showPlan();
}

draw();
showPlan();
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw);
for (;;) {
  await pause(3000);
  if (document.hidden) continue;
  document.getElementById("stale").hidden = await refresh().then(() => true, () => false);
}
