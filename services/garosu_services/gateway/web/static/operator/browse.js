// The panel that finds a building or a capture, and shows it.

import { byId, fill, text } from "../common/dom.js";
import { buildingView } from "./building.js";
import { captureView } from "./capture.js";
import { notify, site } from "./desk.js";
import { buildingEntry, captureEntry, choiceList } from "./lists.js";

export class Browser {
  chosen = null;

  constructor(map) {
    this.map = map;
    byId("search").oninput = () => this.choose(null);
  }

  choose(chosen, reveal = false) {
    this.chosen = chosen;
    notify("");
    return this.show(reveal);
  }

  async show(reveal = false) {
    const { chosen } = this;
    const onChoose = (entry) => this.choose(entry, true);
    this.map.mark(chosen, reveal);
    try {
      const view =
        chosen && (await (chosen.kind === "building" ? buildingView : captureView)(chosen.id, onChoose));
      if (chosen === this.chosen) fill(byId("details"), view || matches(byId("search").value, onChoose));
    } catch (error) {
      notify(error.message, true);
    }
  }
}

function matches(search, onChoose) {
  const wanted = search.trim().toLowerCase();
  const mentions = (...texts) => texts.some((words) => words?.toLowerCase().includes(wanted));
  const buildings = site.coverage.features
    .map(({ properties }) => properties)
    .filter(({ id, name, address }) => mentions(id, name, address))
    .sort((a, b) => b.views - a.views);
  const captures = site.captures.filter(({ record }) => mentions(record.id, record.name, record.collection));
  if (!buildings.length && !captures.length) {
    return text(
      "p.faint",
      wanted ? "Nothing matches." : "Nothing is here yet. Add a site file, and then panoramas.",
    );
  }
  return [
    choiceList("Buildings", buildings.map(buildingEntry), onChoose),
    choiceList("Captures", captures.map(captureEntry), onChoose),
  ];
}
