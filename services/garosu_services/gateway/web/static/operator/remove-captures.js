// Removing captures in bulk, after a dry run.

import { counted, fill } from "../common/dom.js";
import { api, notify, reload, site } from "./desk.js";

export function listCollections(form) {
  const { value } = form.elements.collection;
  const options = Object.keys(site.summary.collections).map(
    (name) => new Option(name, name, false, name === value),
  );
  fill(form.elements.collection, new Option("Any", ""), options);
}

export async function removeCaptures(form, mapView) {
  const { collection, before, in_view } = Object.fromEntries(new FormData(form));
  const query = { collection, before, bbox: in_view && mapView.join() };
  const found = await api.call("DELETE", "/v1/captures", { query: { ...query, dry_run: true } });
  if (!found.length) return notify("No capture meets these conditions.");
  if (!confirm(`Remove ${counted(found.length, "capture")}? Their images will be deleted for good.`)) return;
  const removed = await api.call("DELETE", "/v1/captures", { query });
  await reload();
  notify(`Removed ${counted(removed.length, "capture")}.`);
}
