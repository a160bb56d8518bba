"""GlideNet's feature composition: the object descriptor, the gates, and pooling under a gate."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from attr_perception.networks.layers import conv_block

LEVELS = 3

Shape = tuple[int, ...]
"""Rows and columns."""


class ObjectDescriptor(nn.Module):
    """Table 6. `width` is 16 in the paper; without `upsample` the description stays at a quarter of the mask."""

    def __init__(self, categories: int, width: int, upsample: bool) -> None:
        super().__init__()
        self.category = nn.Sequential(
            nn.Linear(categories, 32 * width), nn.ReLU(), nn.Linear(32 * width, 2 * width), nn.Softmax(1)
        )
        self.mask = nn.Sequential(
            conv_block(1, width, nn.ReLU(), stride=2), conv_block(width, 2 * width, nn.ReLU(), stride=2)
        )
        enlarge = nn.Upsample(scale_factor=2) if upsample else nn.Identity()
        self.refine = nn.Sequential(
            conv_block(2 * width, 4 * width, nn.ReLU()),
            enlarge,
            conv_block(4 * width, 8 * width, nn.Sigmoid()),
            enlarge,
        )

    def forward(self, mask: Tensor, category_embedding: Tensor) -> Tensor:
        return self.refine(self.mask(mask) * self.category(category_embedding)[:, :, None, None])  # Equation 5


def create_gate(width: int, stride: int) -> nn.Sequential:
    """Table 7: one attention map per level."""
    return nn.Sequential(
        conv_block(8 * width, 4 * width, nn.ReLU(), stride=stride),
        conv_block(4 * width, 2 * width, nn.ReLU(), stride=stride),
        conv_block(2 * width, LEVELS, nn.Sigmoid(), stride=stride),
    )


class GatedPooling(nn.Module):
    """Equation 9, without upsampling the features: the gate is shrunk by the upsampling's adjoint instead.

    Positions are averaged and levels added, as in the authors' code; only so do Tables 8 and 9 agree.
    """

    adjoint: Tensor

    def __init__(self, gate_shape: Shape, level_shapes: list[Shape]) -> None:
        super().__init__()
        blocks = [
            resize(torch.eye(math.prod(shape)).view(-1, 1, *shape), gate_shape).flatten(1).T / math.prod(gate_shape)
            for shape in level_shapes
        ]
        self.register_buffer("adjoint", torch.block_diag(*blocks), persistent=False)

    def forward(self, features: Tensor, gate: Tensor, shared: bool = False) -> Tensor:
        """`features`: [N, channels, positions of all levels], or [1, ...] if `shared` by all objects."""
        weights = gate.flatten(1) @ self.adjoint
        return weights @ features[0].T if shared else (features @ weights[:, :, None]).squeeze(2)


def resize(features: Tensor, shape: Shape) -> Tensor:
    return functional.interpolate(features, shape, mode="bilinear", antialias=shape[-1] < features.shape[-1])
