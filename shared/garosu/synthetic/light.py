"""The sun and the sky."""

from dataclasses import dataclass

import numpy as np

from garosu.arrays import F32
from garosu.synthetic.canvas import Canvas, Colour
from garosu.synthetic.chance import Random, new_seed, noise, stream

_SKY_PX = 768


@dataclass(frozen=True, slots=True)
class Weather:
    sun: Colour
    ambient: Colour
    """Both in linear light, where 1 shows a surface in its own colour."""
    sun_elevations_deg: tuple[float, float]
    zenith: Colour
    horizon: Colour
    cloud: Colour
    cloud_cover: float
    """From about -2, clear, to 2, closed."""


SUNNY = Weather(
    (0.8, 0.72, 0.54), (0.72, 0.75, 0.84), (42, 62), (84, 140, 212), (196, 218, 238), (253, 253, 252), -0.5
)
OVERCAST = Weather(
    (0, 0, 0), (0.92, 0.95, 1.0), (40, 50), (176, 188, 204), (222, 226, 230), (232, 234, 238), 1.2
)
GOLDEN = Weather(
    (1.15, 0.7, 0.3), (0.6, 0.56, 0.62), (12, 26), (92, 132, 192), (250, 216, 170), (255, 226, 196), -0.7
)
DUSK = Weather((0, 0, 0), (0.26, 0.28, 0.42), (2, 4), (42, 58, 112), (214, 150, 128), (128, 112, 142), -0.4)


@dataclass(frozen=True, slots=True)
class Light:
    weather: Weather
    sun_heading_deg: float
    sun_elevation_deg: float
    cloud_seed: int

    @classmethod
    def choose(cls, weather: Weather, random: Random) -> "Light":
        return cls(
            weather, random.uniform(0, 360), random.uniform(*weather.sun_elevations_deg), new_seed(random)
        )

    def paint_sky(self) -> Canvas:
        """Stereographic, with the zenith in the middle and the horizon on the inscribed circle."""
        axis = np.linspace(-1, 1, _SKY_PX, dtype=np.float32)
        radius_squared = np.minimum(axis**2 + axis[:, None] ** 2, 1)
        up = (1 - radius_squared) / (1 + radius_squared)
        weather, random = self.weather, stream("clouds", self.cloud_seed)
        density = noise(random, _SKY_PX, _SKY_PX, cells=(6, 9), octaves=6) + weather.cloud_cover
        clear = _blend(_rgb(weather.zenith), _rgb(weather.horizon), (1 - up) ** 2.2)
        cloud = _rgb(weather.cloud) * (1 - 0.06 * np.clip(density - 0.9, 0, 2.5))[..., None]
        cover = np.clip(density / 1.1, 0, 1) * np.minimum(up * 6, 1)
        canvas = Canvas(1, 1, _SKY_PX)
        canvas.rgb[:] = _blend(clear, cloud, cover * cover * (3 - 2 * cover))
        return canvas


def _rgb(colour: Colour) -> F32:
    return np.array(colour, np.float32)


def _blend(under: F32, over: F32, share: F32) -> F32:
    return under + (over - under) * share[..., None]
