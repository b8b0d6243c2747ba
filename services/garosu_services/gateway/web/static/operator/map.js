// The map. The site is its own base layer, so it needs no internet.

import { byId, fill, text } from "../common/dom.js";
import { site } from "./desk.js";
import { SCALES } from "./scales.js";
import { buildingShapes, captureShapes, contains, project, unproject } from "./shapes.js";
import { siteLayer } from "./tiles.js";

const MAX_ZOOM = 22;
const STREET_ZOOM = 19;
const REACH_PX = 12;
const HIGHLIGHT = { color: "#e8590c", weight: 3, fill: false, interactive: false };

const boundsOf = (shapes) =>
  L.latLngBounds(shapes.flatMap(({ box }) => [unproject(box.min), unproject(box.max)]));

export class SiteMap {
  scene = { buildings: [], captures: [] };

  /** `onChoose` is told the kind and id of what was clicked, or null. */
  constructor(onChoose) {
    const options = { maxZoom: MAX_ZOOM, zoomSnap: 1, fadeAnimation: false, attributionControl: false };
    this.map = L.map("map", options).setView([0, 0], 2);
    this.layer = siteLayer(this.scene, { maxZoom: MAX_ZOOM }).addTo(this.map);
    this.highlight = L.layerGroup().addTo(this.map);
    L.control.scale({ imperial: false, position: "topright" }).addTo(this.map);
    this.map.on("click", ({ latlng }) => onChoose(this.shapeAt(latlng.wrap())));
    byId("scale").onchange = () => this.colour();
  }

  update() {
    const wasEmpty = !this.shapes().length;
    Object.assign(this.scene, {
      buildings: buildingShapes(site.coverage),
      captures: captureShapes(site.captures),
    });
    if (wasEmpty && this.shapes().length) {
      this.map.fitBounds(boundsOf(this.shapes()), { maxZoom: STREET_ZOOM, animate: false });
    }
    this.colour();
  }

  colour() {
    const bands = SCALES[byId("scale").value];
    for (const building of this.scene.buildings) {
      building.colour = bands.find((band) => band.holds(building.properties)).colour;
    }
    fill(byId("legend"), bands.toReversed().map(legendEntry));
    this.layer.redraw();
  }

  shapes() {
    return this.scene.captures.concat(this.scene.buildings);
  }

  shapeAt({ lat, lng }) {
    const point = project(lat, lng);
    const distance = ({ box }) => box.min.distanceTo(point);
    const reach = REACH_PX / 2 ** this.map.getZoom();
    const dots = this.shapes().filter((shape) => !shape.rings.length && distance(shape) < reach);
    const nearest = dots.sort((a, b) => distance(a) - distance(b))[0];
    return nearest ?? this.scene.buildings.findLast((building) => contains(building, point)) ?? null;
  }

  /** Outlines what is chosen and, with `reveal`, brings it into view. */
  mark(chosen, reveal) {
    this.highlight.clearLayers();
    const shape = chosen && this.shapes().find(({ kind, id }) => kind === chosen.kind && id === chosen.id);
    if (!shape) return;
    const outline = shape.rings.length
      ? L.polygon(
          shape.rings.map((ring) => ring.map(unproject)),
          HIGHLIGHT,
        )
      : L.circleMarker(unproject(shape.box.min), { ...HIGHLIGHT, radius: 17 });
    this.highlight.addLayer(outline);
    if (reveal)
      this.map.setView(boundsOf([shape]).getCenter(), Math.max(this.map.getZoom(), STREET_ZOOM - 1));
  }

  /** West, south, east and north. */
  view() {
    const bounds = this.map.getBounds();
    const isWholeWorld = bounds.getEast() - bounds.getWest() >= 360;
    const [low, high] = [bounds.getSouthWest().wrap(), bounds.getNorthEast().wrap()];
    return [isWholeWorld ? -180 : low.lng, low.lat, isWholeWorld ? 180 : high.lng, high.lat];
  }
}

function legendEntry({ label, colour }) {
  const swatch = text("i");
  swatch.style.background = colour;
  return text("li", swatch, label);
}
