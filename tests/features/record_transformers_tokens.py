"""Records what transformers' own DINOv2 gives for an image. Needs torch and transformers; run by hand."""

from pathlib import Path

import numpy as np
import torch
from PIL import Image
from transformers import AutoModel

here = Path(__file__).parent
model = AutoModel.from_pretrained(
    "facebook/dinov2-small", revision="ed25f3a31f01632728cabb09d1542f84ab7b0056"
)
image = (np.asarray(Image.open(here / "facade.png")) / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
with torch.inference_mode():
    tokens = model.eval()(torch.from_numpy(np.float32(image)).permute(2, 0, 1)[None]).last_hidden_state[0]
np.save(here / "transformers_tokens.npy", np.float16(tokens[::6]))
