// Waits for a job's first results, which come long before it ends. The server then redirects this address.
import { pause } from "./http.js";

const address = document.querySelector("[data-until]").dataset.until;
const isReady = () => fetch(address, { redirect: "manual" }).then(({ type }) => type === "opaqueredirect", () => false);

do await pause(700);
while (!(await isReady()));
location.replace(address);
