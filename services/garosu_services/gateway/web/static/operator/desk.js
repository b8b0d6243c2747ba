// What the operator's panels share: the server, what it holds, and a place to say how things went.

import { Api } from "../common/api.js";
import { byId, element, fill, text } from "../common/dom.js";

export const api = new Api("garosu-operator-token");
export const site = { summary: null, limits: null, coverage: null, captures: [] };
const listeners = [];
let turn = 0;

export const onChange = (listener) => listeners.push(listener);

export async function reload() {
  const ownTurn = ++turn;
  const paths = ["/v1/info", "/v1/limits", "/v1/coverage", "/v1/captures"];
  const [summary, limits, coverage, captures] = await Promise.all(paths.map((path) => api.call("GET", path)));
  if (ownTurn !== turn) return;
  Object.assign(site, { summary, limits, coverage, captures });
  listeners.forEach((listener) => listener());
}

export function notify(message, isProblem = false) {
  byId("notice").classList.toggle("problem", isProblem);
  fill(byId("notice"), message);
}

/** An event's handler that shows its failure, and keeps its button from being pressed twice. */
export function action(work) {
  return async (event) => {
    event?.preventDefault();
    const button = event?.submitter ?? event?.currentTarget ?? {};
    button.disabled = true;
    notify("");
    try {
      await work(event);
    } catch (error) {
      notify(error.message, true);
    } finally {
      button.disabled = false;
    }
  };
}

export const actionButton = (tag, label, work) =>
  element(tag, { type: "button", onclick: action(work) }, label);

/** A labelled bar at the end of `parent`. `report` takes how much is done, of what, or nothing if unknown. */
export function progressIn(parent) {
  const [label, bar] = [text("p.faint"), text("progress")];
  parent.append(label, bar);
  return (words, done, total) => {
    fill(label, words);
    if (total) bar.value = done / total;
    else bar.removeAttribute("value");
  };
}

export const poseOf = ({ record }) => record.correction ?? record.alignment?.pose ?? record.pose;
export const positionOf = (capture) => poseOf(capture)?.position ?? capture.record.position;
