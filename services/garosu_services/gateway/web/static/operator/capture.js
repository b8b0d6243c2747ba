// One capture: what it gave, its masks, and its removal.

import { counted, definitions, element, text } from "../common/dom.js";
import { align, showPreview } from "./aligner.js";
import { actionButton, api, notify, poseOf, positionOf, reload, site } from "./desk.js";
import { buildingEntry, choiceList } from "./lists.js";

const THUMBNAIL_WIDTH = 768;

export function captureView(id, onChoose) {
  const capture = site.captures.find(({ record }) => record.id === id);
  if (!capture) return null;
  const [{ record }, pose, position] = [capture, poseOf(capture), positionOf(capture)];
  // A photo's `views_kept` also counts its frontal look.
  const views = pose ? capture.views_kept : 1;
  const shown = site.coverage.features.filter(({ properties }) =>
    capture.building_ids.includes(properties.id),
  );
  return [
    text("h2", record.name),
    pose && thumbnail(id),
    capture.note && text("p.problem", `No views: ${capture.note}`),
    definitions([
      ["Id", id],
      ["Views", `${views}, of ${counted(capture.building_ids.length, "building")}`],
      ["Position", position && `${position.lat.toFixed(6)}, ${position.lon.toFixed(6)}`],
      ["Heading", pose && `${pose.heading_deg.toFixed(1)}°${record.correction ? " (corrected)" : ""}`],
      ["Alignment", record.alignment && alignmentInWords(record.alignment)],
      ["Taken", record.captured_at?.slice(0, 10)],
      ["Collection", record.collection],
    ]),
    text(
      "div.row",
      pose && actionButton("button.primary", "Align masks", () => align(capture)),
      actionButton("button.danger", "Remove capture", () => remove(record)),
    ),
    choiceList(
      "Shows",
      shown.map(({ properties }) => buildingEntry(properties)),
      onChoose,
    ),
  ];
}

function alignmentInWords({ status, turn_deg, east_m, north_m, up_m }) {
  const moved = Math.hypot(east_m, north_m, up_m);
  return {
    aligned: `Turned ${turn_deg.toFixed(1)}° and moved ${moved.toFixed(1)} m`,
    fits: "As given: it fits the site",
    unsure: "As given: too little to go by",
    misfit: "As given: it does not fit the site",
  }[status];
}

function thumbnail(id) {
  const image = element("img.thumbnail", { alt: "" });
  showPreview(image, { id, width: THUMBNAIL_WIDTH }).catch((error) =>
    image.replaceWith(text("p.problem", error.message)),
  );
  return image;
}

async function remove({ id, name }) {
  if (!confirm(`Remove ${name}? Its image will be deleted for good.`)) return;
  await api.call("DELETE", "/v1/captures", { query: { id } });
  await reload();
  notify(`Removed ${name}.`);
}
