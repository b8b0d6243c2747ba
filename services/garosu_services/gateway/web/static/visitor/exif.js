// Shrinking drops a photo's metadata, so its position is read first.

const HEADER_BYTES = 2 ** 18;
const APP1 = 0xffe1;
const EXIF = 0x45786966;
const LITTLE_ENDIAN = 0x4949;
const GPS_DIRECTORY = 0x8825;
const [LAT_SIDE, LAT, LON_SIDE, LON] = [1, 2, 3, 4];

/** A JPEG's {lat, lon}, or null. */
export async function positionIn(file) {
  try {
    const jpeg = new DataView(await file.slice(0, HEADER_BYTES).arrayBuffer());
    for (let at = 2; jpeg.getUint8(at) === 0xff; at += 2 + jpeg.getUint16(at + 2)) {
      if (jpeg.getUint16(at) === APP1 && jpeg.getUint32(at + 4) === EXIF) {
        return positionInTiff(new DataView(jpeg.buffer, at + 10));
      }
    }
  } catch {
    // Broken metadata must not cost the photo.
  }
  return null;
}

function positionInTiff(tiff) {
  const little = tiff.getUint16(0) === LITTLE_ENDIAN;
  const long = (at) => tiff.getUint32(at, little);
  const valuePlaces = (directory) => {
    const entries = Array.from(
      { length: tiff.getUint16(directory, little) },
      (_, n) => directory + 2 + 12 * n,
    );
    return new Map(entries.map((entry) => [tiff.getUint16(entry, little), entry + 8]));
  };
  const main = valuePlaces(long(4));
  if (!main.has(GPS_DIRECTORY)) return null;
  const gps = valuePlaces(long(main.get(GPS_DIRECTORY)));
  if (![LAT_SIDE, LAT, LON_SIDE, LON].every((tag) => gps.has(tag))) return null;
  const degrees = (tag, sideTag) => {
    const part = (n) => long(long(gps.get(tag)) + 8 * n) / long(long(gps.get(tag)) + 8 * n + 4) / 60 ** n;
    const sign = "SW".includes(String.fromCharCode(tiff.getUint8(gps.get(sideTag)))) ? -1 : 1;
    return sign * (part(0) + part(1) + part(2));
  };
  const [lat, lon] = [degrees(LAT, LAT_SIDE), degrees(LON, LON_SIDE)];
  return Math.abs(lat) <= 90 && Math.abs(lon) <= 180 && (lat || lon) ? { lat, lon } : null;
}
