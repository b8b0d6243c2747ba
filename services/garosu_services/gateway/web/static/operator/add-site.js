// Uploading a site file.

import { checkSize } from "../common/api.js";
import { counted, definitions, fill, text } from "../common/dom.js";
import { api, progressIn, reload, site } from "./desk.js";

const MOST_NAMED = 20;

export async function addSite(form, isDryRun) {
  const files = [...form.elements.file.files];
  const report = form.querySelector(".report");
  fill(report);
  checkSize(files, site.limits.max_upload_bytes);
  const show = progressIn(report);
  const result = await api
    .call("POST", "/v1/site", {
      form: { ...Object.fromEntries(new FormData(form)), file: files, dry_run: isDryRun },
      onSent: (sent, total) => (sent < total ? show("Sending…", sent, total) : show("Reading…")),
      onWorked: (done, total) =>
        show(total ? `Updating panoramas: ${done} of ${total}` : "Importing…", done, total),
    })
    .finally(() => fill(report));
  if (!isDryRun) await reload();
  fill(report, reportView(result, isDryRun));
}

function reportView({ changes, crs, defaulted_heights, panoramas_extracted, skipped }, isDryRun) {
  const { source, added, changed, unchanged, dropped, panoramas_in_reach } = changes;
  const more = skipped.length - MOST_NAMED;
  return [
    text("h3", isDryRun ? `Dry run of ${source}: nothing was changed` : `Imported ${source}`),
    definitions([
      ["Buildings", `${added} added, ${changed} changed, ${unchanged} unchanged, ${dropped} dropped`],
      ["CRS", crs],
      ["Default height", defaulted_heights > 0 && counted(defaulted_heights, "building")],
      [
        "Panoramas",
        isDryRun ? `${panoramas_in_reach} would be checked` : `${panoramas_extracted} extracted again`,
      ],
    ]),
    text(
      "ul.list",
      skipped.slice(0, MOST_NAMED).map((reason) => text("li.reason", `Skipped ${reason}`)),
    ),
    more > 0 && text("p.faint", `And ${more} more.`),
  ];
}
