// Failed jobs, with their reasons, and those that wait.

import { byId, counted, fill, text } from "../common/dom.js";
import { actionButton, api, notify, reload, site } from "./desk.js";

export async function showJobs() {
  const failed = await api.call("GET", "/v1/jobs", { query: { status: "failed" } });
  const { failed_jobs: count, queued_jobs: queued } = site.summary;
  fill(
    byId("jobs"),
    text("h2", failed.length ? counted(Math.max(count, failed.length), "failed job") : "No failed jobs"),
    text("p.faint", `${counted(queued, "job")} queued. Jobs are remembered for a week.`),
    failed.length > 1 && actionButton("button", "Retry all", () => retry([])),
    text("ul.list", failed.map(jobView)),
  );
}

function jobView({ id, kind, name, reason, at }) {
  return text(
    "li.stack",
    text("div", text("strong", name), text("p.reason", reason)),
    text(
      "div.row",
      actionButton("button.small", "Retry", () => retry([id])),
      text("span.faint", `${kind}, ${new Date(at).toLocaleString()}`),
    ),
  );
}

async function retry(ids) {
  const onWorked = (done, total) => notify(`Retrying: ${done} of ${total}`);
  const jobs = await api.call("POST", "/v1/jobs/retry", { json: { ids }, onWorked });
  const failed = jobs.filter(({ status }) => status === "failed");
  await reload();
  const outcome = failed.length ? `${failed.length} failed again. ${failed[0].reason}` : "none failed.";
  notify(`Retried ${counted(jobs.length, "job")}: ${outcome}`, failed.length > 0);
}
