// The buildings of an answer, drawn over its photo.

import { byId, fill, text } from "../common/dom.js";
import { nameOf } from "./answer.js";

const SVG = "http://www.w3.org/2000/svg";

export function showOutlines(buildings) {
  const [named, ...neighbours] = buildings;
  const points = named?.outline.join(" ") ?? "";
  byId("outline").setAttribute("points", points);
  byId("surround").setAttribute("d", points && `M0,0 H1 V1 H0 Z M${points} Z`);
  byId("neighbours").replaceChildren(...neighbours.map(polygonOf));
  fill(byId("labels"), neighbours.map(labelOf));
}

function polygonOf({ outline }) {
  const polygon = document.createElementNS(SVG, "polygon");
  polygon.setAttribute("points", outline.join(" "));
  return polygon;
}

/** Its number in the answer's list: a name would not fit on a strip at the photo's edge. */
function labelOf(building, place) {
  const { outline } = building;
  const middle = (axis) => (100 * outline.reduce((sum, corner) => sum + corner[axis], 0)) / outline.length;
  const label = text("span", `${place + 1}`);
  label.title = nameOf(building);
  label.style.left = `clamp(12px, ${middle(0)}%, 100% - 12px)`;
  label.style.top = `clamp(12px, ${middle(1)}%, 100% - 12px)`;
  return label;
}
