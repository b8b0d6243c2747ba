// The browser's position. It only narrows the search, so an answer never waits long for it.

const PATIENCE_MS = 2500;
const FRESH_MS = 20_000;
const USUAL_RADIUS_M = 60;
const WORST_ACCURACY_M = 1000;

export const canLocate = window.isSecureContext && "geolocation" in navigator;

/** {lat, lon, radius_m}, or null. */
export function locate() {
  return new Promise((resolve) => {
    // The browser's own timeout does not run while it asks for permission.
    setTimeout(resolve, PATIENCE_MS, null);
    navigator.geolocation.getCurrentPosition(
      ({ coords: { latitude: lat, longitude: lon, accuracy } }) =>
        resolve(
          accuracy > WORST_ACCURACY_M ? null : { lat, lon, radius_m: Math.max(USUAL_RADIUS_M, accuracy) },
        ),
      () => resolve(null),
      { enableHighAccuracy: true, maximumAge: FRESH_MS },
    );
  });
}
