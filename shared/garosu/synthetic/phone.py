"""What a phone held in the hand does to a picture."""

import cv2
import numpy as np

from garosu.arrays import U8
from garosu.synthetic.chance import Random


def as_if_by_phone(rgb: U8, random: Random) -> U8:
    """Shake and soft focus, vignetting, errors of exposure and white balance, and noise."""
    height, width = rgb.shape[:2]
    blur_px = random.uniform(0.4, 1.1, 2) * max(width, height) / 960
    image = cv2.GaussianBlur(rgb.astype(np.float32) / 255, (0, 0), sigmaX=blur_px[0], sigmaY=blur_px[1])
    x, y = (np.linspace(-1, 1, side, dtype=np.float32) for side in (width, height))
    vignette = 1 - random.uniform(0.02, 0.1) * (x**2 + y[:, None] ** 2)
    gains = (random.uniform(0.88, 1.14) * random.normal(1, 0.025, 3)).astype(np.float32)
    image = (image * vignette[..., None] * gains) ** random.uniform(0.85, 1.2)
    # In dim light a phone raises its gain, and the noise with it.
    grain = random.uniform(0.002, 0.006) / max(float(image.mean()), 0.15)
    image += grain * random.standard_normal((height, width, 1), np.float32)
    return np.clip(image * 255 + 0.5, 0, 255).astype(np.uint8)
