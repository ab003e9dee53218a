// Moves each progress bar, and shows the result when its job ends.
import { call, pause } from "./http.js";

const GONE = { error: "Its project is deleted, or you are no longer in it.", ended_at: true };

// A reload would cancel a form or a link that is on its way. A download leaves the page in place.
const LEAVING_MILLISECONDS = 10_000;
let leavingUntil = 0;
addEventListener("beforeunload", () => {
  leavingUntil = Date.now() + LEAVING_MILLISECONDS;
});

async function follow(element) {
  const bar = element.querySelector("progress");
  const text = element.querySelector("[data-job-text]");
  for (;;) {
    await pause(600);
    const job = await call(element.dataset.job).catch(({ status }) => (status === 404 ? GONE : null));
    if (!job) {
      text.textContent = "No answer from the server";
      await pause(3000);
    } else if (job.stalled) {
      text.textContent = "No worker is running";
    } else if (job.error && !job.ended_at) {
      text.textContent = "Stopped, and cleaning up";
    } else if (job.progress) {
      Object.assign(bar, { max: job.progress.images, value: job.progress.images_done });
      text.textContent = job.progress.text;
    } else if (job.state === "running" && job.total) {
      Object.assign(bar, { max: job.total, value: job.done });
      text.textContent = `${Math.floor((100 * job.done) / job.total)}%`;
    } else if (job.state === "running" || job.state === "queued") {
      text.textContent = job.state === "queued" ? "Waiting for a worker" : "Working";
    } else if (!element.closest("[data-stay]")) {
      if (Date.now() > leavingUntil) return location.reload();
    } else if (job.error) {
      return Object.assign(element, { className: "notice error", textContent: job.error });
    } else {
      element.remove();
      return dispatchEvent(new Event("jobdone"));
    }
  }
}

document.querySelectorAll("[data-job]").forEach(follow);
