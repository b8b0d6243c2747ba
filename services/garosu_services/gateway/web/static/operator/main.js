// Signing in, and putting the panels together.

import { byId, counted, element, fill } from "../common/dom.js";
import { addCaptures } from "./add-captures.js";
import { addSite } from "./add-site.js";
import { Browser } from "./browse.js";
import { action, api, notify, onChange, reload, site } from "./desk.js";
import { showJobs } from "./jobs.js";
import { SiteMap } from "./map.js";
import { listCollections, removeCaptures } from "./remove-captures.js";

const POLL_MS = 10_000;
const signIn = byId("sign-in");
const tabs = [...document.querySelectorAll("[role=tab]")];

async function enter() {
  try {
    await api.call("GET", "/v1/info");
  } catch (error) {
    fill(signIn.querySelector(".problem"), error.status === 401 ? "That token is wrong." : error.message);
    signIn.hidden = false;
    return;
  }
  if (!byId("desk").hidden) return;
  signIn.hidden = true;
  byId("desk").hidden = false;
  openDesk();
}

function openDesk() {
  const map = new SiteMap((shape) => {
    showTab("browse");
    browser.choose(shape);
  });
  const browser = new Browser(map);
  onChange(() => {
    showSummary();
    map.update();
    browser.show();
    listCollections(byId("remove-captures"));
    showJobs().catch((error) => notify(error.message, true));
  });
  for (const tab of tabs) tab.onclick = () => showTab(tab.getAttribute("aria-controls"));
  byId("add-captures").onsubmit = action(({ target }) => addCaptures(target));
  byId("add-site").onsubmit = action(({ target, submitter }) =>
    addSite(target, submitter.name === "dry_run"),
  );
  byId("remove-captures").onsubmit = action(({ target }) => removeCaptures(target, map.view()));
  byId("download").onclick = downloadCoverage;
  showTab("browse");
  action(reload)();
  watch();
}

function showTab(id) {
  notify("");
  for (const tab of tabs) {
    const panel = byId(tab.getAttribute("aria-controls"));
    panel.hidden = panel.id !== id;
    tab.ariaSelected = !panel.hidden;
  }
}

function showSummary() {
  const { recognisable_buildings, panoramas, photos, failed_jobs, queued_jobs } = site.summary;
  const parts = [
    `${recognisable_buildings.toLocaleString("en")} of ${counted(site.coverage.features.length, "building")} recognisable`,
    panoramas && counted(panoramas, "panorama"),
    photos && counted(photos, "photo"),
    queued_jobs && `${queued_jobs.toLocaleString("en")} queued`,
  ];
  fill(byId("summary"), parts.filter(Boolean).join(" · "));
  fill(byId("failed-count"), failed_jobs > 0 && failed_jobs);
}

/** Follows what others add and remove, but never under an operator who is typing. */
async function watch() {
  const counts = ({ size_bytes, ...others }) => JSON.stringify(others);
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
    if (document.hidden || byId("details").querySelector("form[data-is-edited]")) continue;
    try {
      if (counts(await api.call("GET", "/v1/info")) !== counts(site.summary ?? {})) await reload();
    } catch (error) {
      notify(error.message, true);
    }
  }
}

function downloadCoverage() {
  const href = URL.createObjectURL(
    new Blob([JSON.stringify(site.coverage)], { type: "application/geo+json" }),
  );
  element("a", { href, download: "coverage.geojson" }).click();
  URL.revokeObjectURL(href);
}

signIn.onsubmit = (event) => {
  event.preventDefault();
  api.token = signIn.elements.token.value;
  enter();
};
byId("sign-out").onclick = () => {
  api.token = "";
  location.reload();
};
if (api.token) enter();
else signIn.hidden = false;
