// A person's own answers, newest first. Choosing one brings its image back to be corrected.
import { call } from "../http.js";
import { byId, element, setText, thumbnail } from "./dom.js";
import { wordsFor } from "./visit.js";

const PAGE = 40;
const TIME = new Intl.DateTimeFormat(undefined, { dateStyle: "short", timeStyle: "short" });
let opening = 0; // a slow reply must not land in a list that was opened later

function stepThrough(event) {
  const cards = [...byId("history-list").children];
  const columns = getComputedStyle(byId("history-list")).gridTemplateColumns.split(" ").length;
  const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columns, ArrowDown: columns }[event.key];
  if (!step) return;
  event.preventDefault();
  cards[cards.indexOf(document.activeElement) + step]?.focus();
}

/** `correct` takes a row as the server gives them. */
export function openHistory(outbox, visit, correct) {
  const [list, thisOpening] = [byId("history-list"), ++opening];
  // For an item with a message on its way, the server's row is out of date.
  const unsent = new Set(outbox.pending.filter(({ route }) => route !== "notes").map(({ body }) => body.item));
  const local = [...visit.standing.values()].reverse().filter(({ outcome }) => outcome !== "skip");
  const rowOf = ({ item, outcome, label, time }) => ({ ...item, item: item.id, outcome, label, answered_at: time, notes: [] });

  function card(row) {
    function onclick() {
      byId("history").close();
      correct(row);
    }
    const when = unsent.has(row.item) ? "Not sent yet" : TIME.format(new Date(row.answered_at));
    const details = [when, ...row.notes.map((text) => `Note: ${text}`)].map((text) => element("small", {}, text));
    return element("button", { onclick }, thumbnail(row.thumbnail_url), element("strong", {}, wordsFor(row)), ...details);
  }

  async function showPage(before) {
    byId("older").hidden = true;
    const rows = await call(`${outbox.url}/history?count=${PAGE}${before ? `&before=${before}` : ""}`).catch(() => null);
    if (thisOpening !== opening) return;
    const mine = before ? [] : local.filter(({ item }) => !rows || unsent.has(item.id)).map(rowOf);
    const cards = [...mine, ...(rows ?? []).filter(({ item }) => !unsent.has(item))].map(card);
    list.append(...cards);
    cards[0]?.focus();
    const advice = list.firstChild ? "Choose an answer to correct it." : "You have no answers in this queue yet.";
    setText(byId("history-status"), rows ? advice : "The server does not answer, so earlier answers are missing here.");
    Object.assign(byId("older"), { hidden: !(rows?.length === PAGE), onclick: () => showPage(rows.at(-1).id) });
  }

  list.replaceChildren();
  list.onkeydown = stepThrough;
  setText(byId("history-status"), "Loading…");
  byId("history").showModal();
  showPage();
}
