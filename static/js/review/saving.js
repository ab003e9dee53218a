// Posts a case's form as the page would, so that the rules for forms hold: once, and over nobody's review unasked.
import { byId } from "../desk/dom.js";

/** Returns once it is stored, or once the lead has chosen to keep another's. Throws the cause otherwise. */
export async function save(fields) {
  const options = { method: "POST", headers: { Accept: "application/json" }, body: new URLSearchParams(fields), signal: AbortSignal.timeout(30_000) };
  const reply = await fetch(location.href, options).catch(() => Promise.reject(new Error("The server does not answer.")));
  if (reply.redirected) throw new Error("Your sign-in has ended. Reload the page.");
  if (reply.headers.get("Content-Type")?.includes("json")) {
    if (!reply.ok) throw new Error((await reply.json()).detail);
    return;
  }
  const page = new DOMParser().parseFromString(await reply.text(), "text/html");
  const question = reply.status === 409 && page.querySelector("main [name=answer]")?.form;
  if (!question) throw new Error("The server refused it. Reload the page.");
  const answer = await ask(question);
  if (answer) await save(answer);
}

/** The fields of the answer, or null if the question was closed. */
function ask(form) {
  const dialog = byId("conflict");
  let answer = null;
  form.onsubmit = (event) => {
    event.preventDefault();
    answer = new FormData(form);
    dialog.close();
  };
  form.querySelector("a").onclick = (event) => {
    event.preventDefault();
    dialog.close();
  };
  byId("question").replaceChildren(form);
  dialog.showModal();
  return new Promise((done) => (dialog.onclose = () => done(answer)));
}
