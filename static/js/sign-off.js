// Says, while the lead types, how many labels the wanted width needs.
import { call } from "./http.js";

const form = document.getElementById("draw-sample");
const { points, plan: output } = form.elements;
const inPoints = (share) => (100 * share).toFixed(1);
let latest = 0;

function describe({ labels, unanswered, width }) {
  const count = labels.toLocaleString("en");
  if (labels === unanswered) return `This needs every image that is left: ${count}.`;
  return `${count} labels should give a width of about ${inPoints(width)} points.`;
}

export async function showPlan() {
  if (form.hidden) return;
  const turn = ++latest;
  const text = points.validity.valid
    ? await call(`${form.dataset.plan}?width=${points.value / 100}`).then(describe, (error) => error.message)
    : points.validationMessage;
  if (turn === latest && output.value !== text) output.value = text;
}

points.addEventListener("input", showPlan);
