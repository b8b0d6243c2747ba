// Buildings and captures in the map's own plane, projected once. Its unit is a pixel at zoom 0.

import { poseOf, positionOf } from "./desk.js";

export const project = (lat, lon) => L.CRS.EPSG3857.latLngToPoint(L.latLng(lat, lon), 0);
export const unproject = (point) => L.CRS.EPSG3857.pointToLatLng(point, 0);

/** `rings` is empty for a building that is known only from photos. */
export function buildingShapes(coverage) {
  return coverage.features.flatMap(({ geometry, properties }) => {
    if (!geometry) return [];
    const isPoint = geometry.type === "Point";
    const lines = isPoint ? [[geometry.coordinates]] : geometry.coordinates.flat();
    const rings = lines.map((line) => line.map(([lon, lat]) => project(lat, lon)));
    return {
      kind: "building",
      id: properties.id,
      properties,
      rings: isPoint ? [] : rings,
      box: L.bounds(rings.flat()),
    };
  });
}

export function captureShapes(captures) {
  return captures.filter(positionOf).map((capture) => {
    const { lat, lon } = positionOf(capture);
    const [headingDeg, isIdle] = [poseOf(capture)?.heading_deg, capture.views_kept === 0];
    return {
      kind: "capture",
      id: capture.record.id,
      headingDeg,
      isIdle,
      rings: [],
      box: L.bounds([project(lat, lon)]),
    };
  });
}

/** Counts crossings, so a courtyard is outside. */
export function contains({ rings, box }, point) {
  if (!box.contains(point)) return false;
  let inside = false;
  for (const ring of rings) {
    for (let n = 1; n < ring.length; n++) {
      const [a, b] = [ring[n - 1], ring[n]];
      const crosses = a.y > point.y !== b.y > point.y;
      if (crosses && point.x < a.x + ((b.x - a.x) * (point.y - a.y)) / (b.y - a.y)) inside = !inside;
    }
  }
  return inside;
}
