// Shows the options that the chosen method uses, what it lacks, and the second opinion's cost.
import { call } from "./http.js";

const form = document.querySelector("main form");
const { method, pool, reference, second_opinion: secondOpinion, input_mutants, model_mutants } = form.elements;
const needsLabels = JSON.parse(document.getElementById("needs-labels").textContent);
const lack = noteUnder(reference, "no-reference");
const cost = noteUnder(secondOpinion, "second-opinion-cost");

function noteUnder(input, id) {
  const note = Object.assign(document.createElement("p"), { id, role: "status", hidden: true });
  return input.closest(".field").appendChild(note);
}

function say(note, text, isWarning) {
  Object.assign(note, { textContent: text, hidden: !text, className: isWarning ? "notice warning" : "notice" });
}

function duration(seconds) {
  if (seconds < 60) return "under a minute";
  const [count, unit] = seconds < 5400 ? [seconds / 60, "minute"] : [seconds / 3600, "hour"];
  return `about ${new Intl.NumberFormat("en", { style: "unit", unit, unitDisplay: "long" }).format(Math.round(count))}`;
}

function costText({ encoder, images, seconds, measured }) {
  if (!images) return "No extra time for the images imported so far: none is waiting to be embedded.";
  const basis = measured ? "at the rate measured here" : "going by the default encoder on a typical CPU";
  return `${encoder} has ${images.toLocaleString("en")} image${images === 1 ? "" : "s"} to embed: ${duration(seconds)}, ${basis}.`;
}

const wantsEncoder = () => !secondOpinion.disabled && secondOpinion.value !== "false";
const costUrl = () => `/api/v1/pools/${pool.value}/second-opinion${reference.value && `?reference=${reference.value}`}`;

async function showCost() {
  const url = costUrl();
  const estimate = await call(url).catch(() => ({ missing: "The time could not be estimated." }));
  if (url !== costUrl() || !wantsEncoder()) return;
  say(cost, estimate.missing ?? (secondOpinion.value === "true" ? costText(estimate) : ""), estimate.missing);
}

function update() {
  for (const input of [input_mutants, model_mutants]) input.closest(".field").hidden = input.disabled = method.value !== "prima";
  const title = !reference.value && needsLabels[method.value];
  say(lack, title ? `${title} learns from labelled images. With no reference set, DeepGini stands in while the pool has too few labels of its own.` : "", true);
  secondOpinion.closest(".field").hidden = secondOpinion.disabled = method.value !== "auto";
  if (wantsEncoder()) showCost();
  else say(cost, "");
}

for (const input of [pool, reference, secondOpinion, ...method]) input.addEventListener("change", update);
update();
