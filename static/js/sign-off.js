// Says how many labels each choice under "How exact?" costs. It asks only while they are in view.
import { call } from "./http.js";

const form = document.getElementById("draw-sample");
const { margin, own } = form.elements;
const costOf = (choice) => choice.closest("label").querySelector("output");
let isInView = false, isCurrent = false, isAsking = false;

function describe({ labels, unanswered }) {
  const count = labels.toLocaleString("en");
  return labels === unanswered ? `all ${count} left` : `${count} labels`;
}

const plan = (points) => call(`${form.dataset.plan}?width=${points / 100}`).then(describe, (error) => error.message);

async function showOwnCost() {
  const typed = margin.value;
  const text = !margin.validity.valid ? margin.validationMessage : typed && await plan(2 * typed);
  if (margin.value === typed) costOf(own).value = text;
}

async function showCosts() {
  if (isAsking) return;
  isAsking = true;
  while (isInView && !isCurrent) {
    isCurrent = true;
    for (const choice of form.elements.points) if (choice !== own) costOf(choice).value = await plan(choice.value);
    await showOwnCost();
  }
  isAsking = false;
}

export function costsHaveChanged() {
  isCurrent = false;
  showCosts();
}

new IntersectionObserver((changes) => {
  isInView = changes.at(-1).isIntersecting;
  showCosts();
}).observe(form);
margin.addEventListener("input", () => {
  own.checked = true;
  showOwnCost();
});
