// Sends a form with files. Large ones go ahead in chunks, and the form then names their uploads.
import { CHUNK_BYTES, sendInChunks } from "./upload/chunks.js";
import { makeDropZone } from "./upload/picking.js";
import { sizeText } from "./upload/sizes.js";
import { listUnfinished } from "./upload/unfinished.js";

const form = document.querySelector("[data-upload]");
const bar = form.querySelector("progress:not([data-job] *)");
const problem = form.querySelector("[data-upload-error]");
const status = form.querySelector("[data-upload-status]");
const button = form.querySelector("button.primary, button[data-send]");

const say = (text) => status && Object.assign(status, { textContent: text, hidden: !text });
const warnOfLeaving = (event) => event.preventDefault();
const inputs = [...form.querySelectorAll("input[type=file]")];
const pickers = new Map(inputs.filter((each) => each.matches("[data-folders], [data-files]")).map((each) => [each, makeDropZone(each)]));
// A post that got no answer may have worked. Sent again as it was, it is carried out only once.
let unanswered = null;
for (const type of ["input", "change", "drop"]) addEventListener(type, () => (unanswered = null));

function refuse(text) {
  Object.assign(problem, { textContent: text, hidden: !text });
  bar.hidden = true;
  button.disabled = false;
  say("");
  listUnfinished(form);
}

function causeOf(request) {
  if (request.response?.detail) return request.response.detail;
  if (request.status === 413) return "The file is larger than this server accepts.";
  if (request.status === 200) return "Your sign-in has ended. Reload the page.";
  if ([403, 404].includes(request.status)) return "Your sign-in has ended, or you may no longer upload here. Reload the page.";
  return `The server could not take the file (error ${request.status}). Its log has the cause.`;
}

async function formData() {
  const data = new FormData(form);
  for (const input of inputs.filter((each) => each.name && !each.disabled)) {
    data.delete(input.name);
    const files = pickers.has(input) ? await pickers.get(input)() : [...input.files];
    // All or none of a field's files, which keeps their order.
    const goAhead = files.some((file) => file.size > CHUNK_BYTES || !(file instanceof File));
    for (const file of files) {
      if (goAhead && file.size) data.append(`${input.name}_upload`, await sendInChunks(file, show(file)));
      else data.append(input.name, file);
    }
  }
  return data;
}

const show = (file) => (received, note) => {
  bar.value = received / file.size;
  say(`${file.name}: ${sizeText(received)} of ${sizeText(file.size)}. ${note ?? ""}`);
};

// XMLHttpRequest, because fetch reports no upload progress.
function post(data) {
  const request = new XMLHttpRequest();
  request.open("POST", form.getAttribute("action") || location.href);
  request.setRequestHeader("Accept", "application/json");
  request.responseType = "json";
  request.upload.onprogress = ({ loaded, total }) => total && (bar.value = Math.max(bar.value, loaded / total));
  request.onerror = () => refuse("The connection broke. Check the network, then try again.");
  request.onload = () => {
    if (request.status === 400 || request.response?.location) unanswered = null;
    if (request.response?.location) location.assign(request.response.location);
    else refuse(causeOf(request));
  };
  request.send(data);
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  problem.hidden = true;
  button.disabled = true;
  Object.assign(bar, { value: 0, hidden: false });
  addEventListener("beforeunload", warnOfLeaving);
  try {
    post((unanswered ??= await formData()));
  } catch (error) {
    refuse(error.message);
  } finally {
    removeEventListener("beforeunload", warnOfLeaving);
  }
});

form.addEventListener("chosen", () => {
  const isComplete = !form.querySelector(".drop:not(.chosen)");
  if (form.dataset.upload === "when-chosen" && isComplete && !button.disabled) form.requestSubmit();
});

// Back may bring the page back as it was left.
addEventListener("pageshow", ({ persisted }) => persisted && refuse(""));
listUnfinished(form);
