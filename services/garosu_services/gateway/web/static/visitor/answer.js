// What a visitor is told.

import { definitions, element, fill, text } from "../common/dom.js";

const MONTH = new Intl.DateTimeFormat("en", { month: "long", year: "numeric", timeZone: "UTC" });
const COMPASS = ["north", "north-east", "east", "south-east", "south", "south-west", "west", "north-west"];

export function answerView(answer, searchEverywhere) {
  const facts = text("div.card.stack");
  const credit = text("p.faint.credit");
  const showCandidate = (rank) => {
    fill(facts, factsOf(answer, rank));
    fill(credit, creditOf(answer.candidates[rank].reference));
    cards.forEach((card, place) => card.setAttribute("aria-pressed", place === rank));
  };
  const cards = answer.candidates.map((candidate, rank) => cardOf(candidate, rank, showCandidate));
  if (answer.building_id !== null) {
    showCandidate(0);
    return [facts, sceneOf(answer), text("h2", "Best matches"), text("div.candidates", cards), credit];
  }
  fill(facts, adviceFor(answer, searchEverywhere));
  const credits = new Set(answer.candidates.map(({ reference }) => reference?.credit).filter(Boolean));
  fill(credit, credits.size > 0 && `Views: ${[...credits].join("; ")}`);
  return [
    facts,
    cards.length > 0 && [text("h2", "Closest, but unlikely"), text("div.candidates", cards), credit],
  ];
}

export const nameOf = (building) => building.attributes.name || `Building ${building.building_id}`;

/** Never 100%, which no calibration can promise. */
const percent = (share) => `${Math.min(Math.round(100 * share), 99)}%`;

function sceneOf({ buildings, camera }) {
  const neighbours = buildings.slice(1).map((building) => text("li", nameOf(building)));
  return [
    neighbours.length > 0 && [text("h2", "Also in the photo"), text("ol.neighbours", neighbours)],
    camera && text("p.faint.camera", cameraInWords(camera)),
  ];
}

function cameraInWords({ lat, lon, error_m, heading_deg }) {
  const position = `${lat.toFixed(6)}, ${lon.toFixed(6)}, to within ${Math.ceil(error_m)} m`;
  const point = COMPASS[Math.round(heading_deg / 45) % COMPASS.length];
  return `Taken from ${position}, facing ${point} (${Math.round(heading_deg) % 360}°).`;
}

function cardOf(candidate, rank, onChoose) {
  const { reference } = candidate;
  return element(
    "button.candidate",
    { onclick: () => onChoose(rank) },
    reference && element("img", { src: reference.url, alt: "", onerror: ({ target }) => target.remove() }),
    text("span", nameOf(candidate)),
  );
}

function creditOf(reference) {
  const taken = reference?.captured_on && MONTH.format(new Date(reference.captured_on));
  const words = [reference?.credit, taken].filter(Boolean).join(", ");
  return words && `View: ${words}`;
}

function factsOf(answer, rank) {
  const candidate = answer.candidates[rank];
  const { name, address, ...others } = candidate.attributes;
  const links = Object.entries(others).filter(([, value]) => webAddress(value));
  const plain = Object.entries(others).filter(([, value]) => !webAddress(value));
  const distinctLinks = new Set(links.map(([, value]) => webAddress(value).href));
  const isAnswer = rank === 0 && answer.building_id !== null;
  return [
    isAnswer
      ? text("p.badge", `${percent(answer.confidence)} sure`)
      : text("p.badge.unsure", `Match ${rank + 1}: probably not this one`),
    text("h1", nameOf(candidate)),
    address && text("p.address", address),
    links.length > 0 && text("div.row", [...distinctLinks].map(linkTo)),
    plain.length > 0 && text("details", text("summary", "More facts"), definitions(plain)),
  ];
}

/** Anything else, `javascript:` above all, stays text. */
function webAddress(value) {
  try {
    const url = new URL(value);
    return ["http:", "https:"].includes(url.protocol) ? url : null;
  } catch {
    return null;
  }
}

function linkTo(href) {
  return element("a.button", { href, target: "_blank", rel: "noopener" }, `${new URL(href).hostname} ↗`);
}

function adviceFor(answer, searchEverywhere) {
  const tips = [
    "Step back until the whole front is in the middle of the photo.",
    "Face it squarely, with the phone upright.",
    "Find a spot clear of trees, vans and glare.",
  ];
  const wasNearby = answer.radius_m !== null;
  return [
    text("h1", "Not recognised"),
    text("p", "This building may not be known here yet. To give it the best chance:"),
    text(
      "ul",
      tips.map((tip) => text("li", tip)),
    ),
    wasNearby &&
      text("p.faint", `Only buildings within about ${Math.round(answer.radius_m)} m were searched.`),
    wasNearby && element("button", { onclick: searchEverywhere }, "Search everywhere"),
  ];
}

export function problemView(error, retry) {
  const isAboutPhoto = [400, 413, undefined].includes(error.status);
  return text(
    "div.card.stack",
    text("h1", isAboutPhoto ? "That file cannot be used" : "No answer this time"),
    element("p.problem", { role: "alert" }, error.message),
    isAboutPhoto
      ? text("p", "Take a photo, or choose another.")
      : element("button", { onclick: retry }, "Try again"),
  );
}

export function tokenView(wasWrong, onToken) {
  const input = element("input", { type: "password", required: true, autocomplete: "off" });
  const onsubmit = (event) => {
    event.preventDefault();
    onToken(input.value);
  };
  return element(
    "form.card.stack",
    { onsubmit },
    text("h1", "This service needs a token"),
    wasWrong && element("p.problem", { role: "alert" }, "That token is wrong."),
    text("label", "Token", input),
    text("button.primary", "Continue"),
  );
}
