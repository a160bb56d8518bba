"""Layers that both networks use."""

import math
from typing import Any

import timm
import torch
from torch import Tensor, nn

IMAGENET_MEAN, IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


class Normalise(nn.Module):
    """Pixels from 0 to 255 as [N, H, W, 3], to what ImageNet backbones take."""

    mean: Tensor
    scale: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("mean", 255 * torch.tensor(IMAGENET_MEAN).view(1, 3, 1, 1), persistent=False)
        self.register_buffer("scale", 1 / 255 / torch.tensor(IMAGENET_STD).view(1, 3, 1, 1), persistent=False)

    def forward(self, pixels: Tensor) -> Tensor:
        return (pixels.float().permute(0, 3, 1, 2) - self.mean) * self.scale


def require_architecture(name: str) -> None:
    if ":" in name or "/" in name:
        raise ValueError(f"backbone '{name}' must be the name of a timm architecture, not a location")


def create_backbone(
    name: str, levels: tuple[int, ...], pretrained: bool, sees_mask: bool = False, shape: tuple[int, ...] | None = None
) -> Any:
    """A timm network that returns the maps at `levels` and ends at the last. A transformer needs its input's shape."""
    require_architecture(name)
    sized: dict[str, Any] = {"img_size": shape} if name.startswith("vit_") else {}
    backbone: Any = timm.create_model(
        name, pretrained=pretrained, features_only=True, out_indices=levels, in_chans=4 if sees_mask else 3, **sized
    )
    last_stage = backbone.feature_info.get_dicts()[-1].get("stage")
    if last_stage is not None:
        # timm's MobileNets keep and run the stages after the last level.
        backbone.blocks = backbone.blocks[:last_stage]
    if sees_mask and pretrained:
        # timm spreads the pretrained filters over four channels; we want them as they were, blind to the mask.
        stem = next(module for module in backbone.modules() if isinstance(module, nn.Conv2d))
        stem.weight.data[:, :3] *= 4 / 3
        stem.weight.data[:, 3] = 0
    return backbone


def conv_block(inputs: int, outputs: int, activation: nn.Module, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), activation)


class CategoryLinear(nn.Module):
    """One linear layer per category, computed as a single product from which each object takes its own part."""

    def __init__(self, categories: int, inputs: int, outputs: int) -> None:
        super().__init__()
        self.shape = (categories, outputs)
        self.linear = nn.Linear(inputs, categories * outputs)
        nn.init.normal_(self.linear.weight, std=1 / math.sqrt(inputs))

    def forward(self, features: Tensor, one_hot: Tensor) -> Tensor:
        return (self.linear(features).unflatten(1, self.shape) * one_hot[:, :, None]).sum(1)


def one_hot(indices: Tensor, count: int) -> Tensor:
    """By comparison: TensorRT runs OneHot only with restrictions, and PyTorch's waits for the GPU."""
    return (indices[:, None] == torch.arange(count, device=indices.device, dtype=indices.dtype)).float()
