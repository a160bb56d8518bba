"""Other cameras and other light, for a whole batch on the training device."""

import math

import torch
from torch import Tensor

from attr_perception.training.recipe import Augmentation


def relight(pixels: Tensor, augment: Augmentation) -> Tensor:
    """[N, H, W, 3] from 0 to 255. Hue is left alone: colours and light states are labels."""

    def factor(low: float, high: float, share: float, channels: int = 1) -> Tensor:
        """Log-uniform between `low` and `high` for `share` of the batch, and 1 for the rest."""
        logarithm = torch.empty(len(pixels), 1, 1, channels, device=pixels.device).uniform_(
            math.log(low), math.log(high)
        )
        return (logarithm * (torch.rand_like(logarithm[..., :1]) < share)).exp()

    image = (pixels.float() / 255) ** factor(0.55, 1.35, 0.6)
    grey = image.mean(3, keepdim=True)
    image = grey + (image - grey) * factor(0.55, 1.5, 0.6)
    level = grey.mean((1, 2), keepdim=True)
    image = level + (image - level) * factor(0.55, 1.25, 0.5)
    image = (
        image
        * factor(0.7, 1.4, 0.7)
        * factor(0.25, 0.8, augment.darken)
        * factor(1 - augment.cast, 1 + augment.cast, 0.6, channels=3)
    )
    image = image + torch.randn_like(image[0]) * (factor(1, 1.03, 0.3) - 1)
    # Black marks what lies outside the frame, and stays black.
    return 255 * image.clamp(0, 1) * (pixels.amax(3, keepdim=True) > 0)
