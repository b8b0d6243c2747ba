// One building: its coverage, its facts, and its removal.

import { counted, definitions, element, text } from "../common/dom.js";
import { action, actionButton, api, notify, reload, site } from "./desk.js";
import { captureEntry, choiceList } from "./lists.js";

const MAIN_FACTS = { name: "Name", address: "Address", url: "Link" };

export async function buildingView(id, onChoose) {
  const coverage = site.coverage.features.find(({ properties }) => properties.id === id)?.properties;
  if (!coverage) return null;
  const { attributes, sources, removed } = await api.call("GET", "/v1/building", { query: { id } });
  const { views, captures, oldest, newest } = coverage;
  const seenIn = removed ? [] : site.captures.filter((capture) => capture.building_ids.includes(id));
  return [
    text("h2", attributes.name || `Building ${id}`),
    definitions([
      ["Id", id],
      [
        "Coverage",
        removed
          ? "Removed"
          : views
            ? `${counted(views, "view")} in ${counted(captures, "capture")}`
            : "No views",
      ],
      ["Taken", oldest === newest ? newest : `${oldest} to ${newest}`],
      ["Source", sources.join(", ")],
    ]),
    removed
      ? actionButton("button.primary", "Restore building", () => restore(id))
      : factsForm(id, attributes),
    choiceList("Seen in", seenIn.map(captureEntry), onChoose),
  ];
}

function factsForm(id, attributes) {
  const before = new Map(Object.entries({ name: "", address: "", url: "", ...attributes }));
  // The inputs have no names: one such as "append" would hide the form's own method.
  const inputs = new Map([...before].map(([name, value]) => [name, element("input", { value })]));
  const isMain = (name) => Object.hasOwn(MAIN_FACTS, name);
  const field = (name) => text("label", isMain(name) ? MAIN_FACTS[name] : name, inputs.get(name));
  const [newName, newValue] = [text("input"), text("input")];
  const save = async () => {
    // Only what was changed, since an edit outlasts every later import.
    const changed = [...inputs].filter(([, input]) => input.value !== untouched.get(input));
    const facts = changed.map(([name, input]) => [name, input.value]);
    if (newName.value) facts.push([newName.value, newValue.value]);
    await api.call("PATCH", "/v1/building", { query: { id }, json: Object.fromEntries(facts) });
    await reload();
    notify("Saved.");
  };
  const untouched = new Map([...inputs.values()].map((input) => [input, input.value]));
  return element(
    "form.stack",
    { onsubmit: action(save), oninput: ({ currentTarget }) => (currentTarget.dataset.isEdited = true) },
    Object.keys(MAIN_FACTS).map(field),
    text(
      "details",
      text("summary", "Other facts"),
      text("div.pairs", [...inputs.keys()].filter((name) => !isMain(name)).map(field)),
      text("div.pairs", text("label", "New fact", newName), text("label", "Its value", newValue)),
    ),
    text(
      "div.row",
      text("button.primary", "Save facts"),
      actionButton("button.danger", "Remove building", () => remove(id)),
    ),
  );
}

async function remove(id) {
  const photos = await api.call("DELETE", "/v1/building", { query: { id, dry_run: true } });
  const loss = photos.length
    ? `${counted(photos.length, "photo")} of it will be deleted for good.`
    : "It can be restored.";
  if (!confirm(`Remove building ${id}? ${loss}`)) return;
  await api.call("DELETE", "/v1/building", { query: { id } });
  await reload();
  notify(`Removed building ${id}.`);
}

async function restore(id) {
  await api.call("POST", "/v1/building/restore", { query: { id }, onWorked: () => notify("Restoring…") });
  await reload();
  notify(`Restored building ${id}.`);
}
