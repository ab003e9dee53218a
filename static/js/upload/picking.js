// Lets a file input take many files or folders, chosen or dropped.
import { sizeText } from "./sizes.js";
import { tarOf } from "./tar.js";

const MOST_NAMED = 2;

const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
const withPaths = (files) => [...files].map((file) => ({ path: file.webkitRelativePath || file.name, file }));

async function filesBelow(entry) {
  if (entry.isFile) return [{ path: entry.fullPath.slice(1), file: await new Promise(entry.file.bind(entry)) }];
  const [reader, found] = [entry.createReader(), []];
  // Each call gives only the next hundred or so.
  for (let batch; (batch = await new Promise(reader.readEntries.bind(reader))).length; ) {
    found.push(await Promise.all(batch.map(filesBelow)));
  }
  return found.flat(2);
}

async function dropped({ items }) {
  // The items are readable only until the first await.
  const reading = [...items]
    .filter((item) => item.kind === "file")
    .map((item) => {
      const entry = item.webkitGetAsEntry();
      return entry ? filesBelow(entry) : withPaths([item.getAsFile()]);
    });
  return (await Promise.all(reading)).flat();
}

function nameOf(chosen) {
  const tops = new Set(chosen.map(({ path }) => path.split("/")[0]));
  return tops.size === 1 ? [...tops][0] : `${chosen.length} files`;
}

function describe(chosen) {
  if (!chosen.length) return "No files were found there.";
  const size = sizeText(chosen.reduce((sum, { file }) => sum + file.size, 0));
  const names = chosen.length > MOST_NAMED ? `${chosen.length.toLocaleString("en")} files` : chosen.map(({ path }) => path).join(", ");
  return `${names}, ${size}`;
}

/** A page's only zone takes what is dropped anywhere, except on another file field. */
function isMeantFor(zone, { target }) {
  const nearest = target.closest?.(".drop");
  return nearest ? nearest === zone : document.querySelectorAll(".drop").length === 1;
}

const hasFiles = ({ dataTransfer, target }) => dataTransfer.types.includes("Files") && !target.matches?.(".field > [type=file]");

/** Returns a function that resolves to the files to send. With `data-folders`, several become one tar. */
export function makeDropZone(input) {
  const keepsPaths = "folders" in input.dataset;
  const zone = make("div", { className: "drop" });
  const folder = make("input", { type: "file", webkitdirectory: true, hidden: true });
  const summary = make("p", { role: "status", textContent: keepsPaths ? "Drop files or folders here." : "Drop the model here." });
  const folderButton = make("button", { type: "button", textContent: "Choose a folder", onclick: () => folder.click() });
  let choice = Promise.resolve(withPaths(input.files));

  function choose(reading) {
    summary.textContent = "Listing the files.";
    const mine = (choice = Promise.resolve(reading));
    function show(text, isChosen) {
      if (choice !== mine) return;
      summary.textContent = text;
      if (zone.classList.toggle("chosen", isChosen)) zone.dispatchEvent(new Event("chosen", { bubbles: true }));
    }
    mine.then(
      (chosen) => show(describe(chosen), chosen.length > 0),
      (error) => show(`The files cannot be read. ${error.message}`, false),
    );
  }

  Object.assign(input, { multiple: true, required: false });
  input.replaceWith(zone);
  zone.append(summary, input, folderButton, folder);
  // On a slow line, a file can be chosen before this script has loaded.
  if (input.files.length) choose(choice);
  for (const [used, other] of [[input, folder], [folder, input]]) {
    used.addEventListener("change", () => {
      other.value = "";
      choose(withPaths(used.files));
    });
  }
  addEventListener("dragover", (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    zone.classList.toggle("over", isMeantFor(zone, event));
  });
  addEventListener("dragleave", () => zone.classList.remove("over"));
  addEventListener("drop", (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    zone.classList.remove("over");
    if (!isMeantFor(zone, event)) return;
    choose(dropped(event.dataTransfer));
    input.value = folder.value = "";
  });

  return async () => {
    const chosen = await choice;
    // A cloned repository has its history in a hidden folder.
    if (!keepsPaths) return chosen.filter(({ path }) => !path.includes("/.")).map(({ file }) => file);
    const isPlain = chosen.length < 2 && !chosen[0]?.path.includes("/");
    return isPlain ? chosen.map(({ file }) => file) : [tarOf(chosen, nameOf(chosen))];
  };
}
