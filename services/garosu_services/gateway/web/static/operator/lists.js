// Lists of buildings and captures to choose from.

import { counted, element, text } from "../common/dom.js";

const MOST_LISTED = 50;

export const buildingEntry = ({ id, name, status, views }) => ({
  kind: "building",
  id,
  label: name || id,
  note: status === "removed" ? "removed" : counted(views, "view"),
});

export const captureEntry = ({ record }) => ({
  kind: "capture",
  id: record.id,
  label: record.name,
  note: [record.pose ? "panorama" : "photo", record.captured_at?.slice(0, 10)].filter(Boolean).join(", "),
});

export function choiceList(title, entries, onChoose) {
  const item = (entry) =>
    text(
      "li",
      element(
        "button.choice",
        { onclick: () => onChoose(entry) },
        entry.label,
        text("span.faint", entry.note),
      ),
    );
  const more = entries.length - MOST_LISTED;
  return (
    entries.length > 0 && [
      text("h3", title),
      text("ul.list", entries.slice(0, MOST_LISTED).map(item)),
      more > 0 && text("p.faint", `And ${more.toLocaleString("en")} more.`),
    ]
  );
}
