// Nudging a panorama's pose while its masks follow.

import { byId, counted, element, fill, text } from "../common/dom.js";
import { api, notify, poseOf, reload } from "./desk.js";

const WIDTH = 1536;

const dialog = byId("aligner");
const form = dialog.querySelector("form");
const [frame, problem] = [form.querySelector(".panorama"), form.querySelector(".problem")];

export async function showPreview(image, query) {
  const url = URL.createObjectURL(await api.call("GET", "/v1/capture/preview", { query, blob: true }));
  image.src = url;
  await image.decode().finally(() => URL.revokeObjectURL(url));
}

export function align(capture) {
  const { id, name } = capture.record;
  const redraw = previewer(id);
  fill(form.querySelector("h2"), name);
  fill(form.querySelector(".nudges"), nudgesFor(poseOf(capture)).map(nudger));
  form.onchange = redraw;
  form.onreset = () => setTimeout(redraw);
  form.elements.close.onclick = () => dialog.close();
  form.onsubmit = (event) => {
    event.preventDefault();
    // Enter in a field shows the change. Only the button stores it.
    if (!(document.activeElement instanceof HTMLInputElement)) save(id);
  };
  dialog.showModal();
  redraw();
}

function nudgesFor(pose) {
  const height =
    pose.altitude_m === null ? ["camera_height_m", "Height", "m"] : ["altitude_m", "Altitude", "m"];
  return [
    ["heading_deg", "Heading", "°"],
    ["pitch_deg", "Pitch", "°"],
    ["roll_deg", "Roll", "°"],
    ["east_m", "East", "m"],
    ["north_m", "North", "m"],
    height,
  ].map(([name, label, unit]) => ({
    name,
    label,
    unit,
    step: unit === "m" ? 0.25 : 0.5,
    start: pose[name] ?? 0,
  }));
}

function nudger({ name, label, unit, step, start }) {
  const rounded = (value) => Number(value.toFixed(2));
  const input = element("input", {
    id: name,
    name,
    type: "number",
    step: "any",
    defaultValue: rounded(start),
  });
  const button = (sign, symbol, word) => {
    const onclick = () => {
      input.value = rounded(Number(input.value) + sign * step);
      form.dispatchEvent(new Event("change"));
    };
    return element(
      "button",
      { type: "button", ariaLabel: `${word} ${label.toLowerCase()}`, onclick },
      symbol,
    );
  };
  const controls = text("div.row", button(-1, "−", "Decrease"), input, button(1, "+", "Increase"));
  return text("div", element("label", { htmlFor: name }, `${label} (${unit})`), controls);
}

function change() {
  const changed = [...form.querySelectorAll("input")].filter(
    ({ value, defaultValue }) => value && value !== defaultValue,
  );
  return Object.fromEntries(changed.map(({ name, value }) => [name, Number(value)]));
}

/** One request at a time: quick nudges skip to the newest. */
function previewer(id) {
  const image = element("img", { alt: "The panorama, with its buildings’ masks" });
  fill(frame, image);
  let [isDrawing, isStale] = [false, false];
  return async () => {
    isStale = true;
    if (isDrawing) return;
    frame.ariaBusy = isDrawing = true;
    while (isStale && image.isConnected) {
      isStale = false;
      fill(problem);
      await showPreview(image, { id, width: WIDTH, ...change() }).catch((error) =>
        fill(problem, error.message),
      );
    }
    frame.ariaBusy = isDrawing = false;
  };
}

async function save(id) {
  form.elements.save.disabled = true;
  try {
    const capture = await api.call("PATCH", "/v1/capture/pose", { query: { id }, json: change() });
    await reload();
    dialog.close();
    notify(`Saved the pose: ${counted(capture.views_kept, "view")} kept.`);
  } catch (error) {
    fill(problem, error.message);
  } finally {
    form.elements.save.disabled = false;
  }
}
