// The site, drawn into tiles. A pan then only moves pictures, however many buildings they show.

const TILE_PX = 256;
const MARGIN_PX = 20;
const DETAILED_FROM_ZOOM = 17;
const CAMERA = "#2456c9";
const IDLE_CAMERA = "#b3261e";

/** `scene` has `buildings`, each with its `colour`, and `captures`. It is read whenever a tile is drawn. */
export function siteLayer(scene, options) {
  const Layer = L.GridLayer.extend({ createTile: (place) => drawTile(scene, place) });
  return new Layer({ tileSize: TILE_PX, updateWhenIdle: false, updateWhenZooming: false, ...options });
}

function drawTile({ buildings, captures }, { x, y, z }) {
  const [scale, left, top] = [2 ** z, x * TILE_PX, y * TILE_PX];
  const [west, east] = [(left - MARGIN_PX) / scale, (left + TILE_PX + MARGIN_PX) / scale];
  const [north, south] = [(top - MARGIN_PX) / scale, (top + TILE_PX + MARGIN_PX) / scale];
  const isHere = ({ box: { min, max } }) =>
    max.x >= west && min.x <= east && max.y >= north && min.y <= south;
  const [ownBuildings, ownCaptures] = [buildings.filter(isHere), captures.filter(isHere)];
  if (!ownBuildings.length && !ownCaptures.length) return document.createElement("div");

  const canvas = document.createElement("canvas");
  canvas.width = canvas.height = Math.round(TILE_PX * Math.min(devicePixelRatio, 2));
  const context = canvas.getContext("2d");
  context.scale(canvas.width / TILE_PX, canvas.width / TILE_PX);
  const pen = {
    context,
    x: (p) => p.x * scale - left,
    y: (p) => p.y * scale - top,
    isDetailed: z >= DETAILED_FROM_ZOOM,
  };
  context.strokeStyle = "#fff";
  ownBuildings.forEach((building) => drawBuilding(pen, building));
  ownCaptures.forEach((capture) => drawCapture(pen, capture));
  return canvas;
}

function drawBuilding({ context, x, y, isDetailed }, { rings, box: { min, max }, colour }) {
  context.fillStyle = colour;
  const [width, height] = [x(max) - x(min), y(max) - y(min)];
  if (!rings.length) return context.fillRect(x(min) - 8, y(min) - 8, 16, 16);
  // From far away a box looks the same, and is several times quicker.
  if (width < 4 && height < 4)
    return context.fillRect(x(min), y(min), Math.max(width, 1), Math.max(height, 1));
  context.beginPath();
  for (const ring of rings) {
    context.moveTo(x(ring[0]), y(ring[0]));
    for (const point of ring) context.lineTo(x(point), y(point));
  }
  context.fill("evenodd");
  if (isDetailed) context.stroke();
}

/** A dot, with a tip towards a panorama's heading. */
function drawCapture({ context, x, y, isDetailed }, { box: { min: point }, headingDeg, isIdle }) {
  context.fillStyle = isIdle ? IDLE_CAMERA : CAMERA;
  if (!isDetailed) return context.fillRect(x(point) - 1, y(point) - 1, 2, 2);
  context.beginPath();
  if (headingDeg === undefined) {
    context.arc(x(point), y(point), 4, 0, 2 * Math.PI);
  } else {
    const towards = ((headingDeg - 90) * Math.PI) / 180;
    context.arc(x(point), y(point), 5.5, towards + 1.1, towards - 1.1);
    context.lineTo(x(point) + 14 * Math.cos(towards), y(point) + 14 * Math.sin(towards));
    context.closePath();
  }
  context.fill();
  context.stroke();
}
