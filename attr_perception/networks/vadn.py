"""VADN (doi 10.3233/JCM-226762). docs/architecture.md lists each departure from the paper."""

from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional

from attr_perception.model.crops import Preprocessing
from attr_perception.networks.layers import CategoryLinear, Normalise, create_backbone, one_hot
from attr_perception.networks.sequence import SequenceDecoder
from attr_perception.taxonomy import Taxonomy

_GATE_TEMPLATES = 128
_COLOUR_GRID = 3


@dataclass(frozen=True)
class VadnConfig:
    """The defaults are the paper's, where it gives them."""

    backbone: str = "vgg16.tv_in1k"
    level: int = 4
    feature_map: Literal["frame", "crop"] = "frame"
    """What the backbone runs on. On `frame` all objects share one map; on `crop` small objects keep their detail."""
    crop_size: int = 16
    margin: float = 0
    scene_size: int = 608
    roi_size: int = 7
    roi_channels: int = 0
    """If not 0, the map is narrowed to this before pooling."""
    appearance_width: int = 1024
    colour_width: int = 128
    space_width: int = 64
    hidden: int = 1024
    word_size: int = 300
    max_length: int = 8
    positives_only: bool = True
    least_score: float = 1e-6
    """Added to the score of every value, so together they limit the confidence of an attribute with many."""
    decoder: Literal["sequence", "binary"] = "sequence"
    """`binary` is the baseline of section 4.6: one classifier per attribute."""


PRESETS = {
    "paper": VadnConfig(),
    "realtime": VadnConfig(
        backbone="mobilenetv3_large_100.ra_in1k",
        level=3,
        feature_map="crop",
        crop_size=96,
        margin=0.125,
        scene_size=16,
        roi_size=6,
        roi_channels=48,
        appearance_width=192,
        colour_width=32,
        space_width=16,
        hidden=160,
        word_size=384,
        max_length=5,
        positives_only=False,
    ),
}


class Vadn(nn.Module):
    """A network that names an object's attributes one after another."""

    def __init__(self, config: VadnConfig, taxonomy: Taxonomy, pretrained: bool) -> None:
        super().__init__()
        self.config = config
        self.on_frame = config.feature_map == "frame"
        self.preprocessing = Preprocessing(
            config.crop_size, config.margin, config.scene_size, 0 if self.on_frame else 1
        )
        self.category_count = len(taxonomy.categories)
        self.normalise = Normalise()
        self.backbone = create_backbone(config.backbone, (config.level,), pretrained, sees_mask=not self.on_frame)
        channels = self.backbone.feature_info.channels()[0]
        self.narrow = nn.Conv2d(channels, config.roi_channels, 1) if config.roi_channels else nn.Identity()
        pooled, width = (config.roi_channels or channels) * config.roi_size**2, config.appearance_width
        self.appearance = _two_layers(pooled, width)
        self.object_branch = _two_layers(pooled, width)
        self.category_estimator = nn.Linear(width, self.category_count)
        self.gate_templates = nn.Linear(2 * width, _GATE_TEMPLATES)
        self.object_to_attribute = nn.Linear(width, width)
        self.colour_filters = nn.Sequential(nn.AvgPool2d(2), nn.Conv2d(3, 8, 1), nn.ReLU(), nn.Conv2d(8, 32, 1))
        self.colour = nn.Sequential(nn.Linear(64 * _COLOUR_GRID**2, config.colour_width), nn.ReLU())
        self.local_space = nn.Sequential(nn.Linear(6, config.space_width), nn.ReLU())
        self.global_space = nn.Sequential(nn.Linear(config.space_width, config.space_width), nn.ReLU())
        self.first_state = nn.Linear(width + config.colour_width + 2 * config.space_width, config.hidden)
        self.decoder: SequenceDecoder | CategoryLinear = (
            SequenceDecoder(
                taxonomy, config.hidden, config.word_size, config.max_length, config.positives_only, config.least_score
            )
            if config.decoder == "sequence"
            else CategoryLinear(self.category_count, config.hidden, taxonomy.width)
        )

    def scene(self, image: Tensor, boxes: Tensor) -> dict[str, Tensor]:
        is_real = (boxes[..., 2:3] > boxes[..., 0:1]).float()
        layout = (self.global_space(self.local_space(_space_tuple(boxes))) * is_real).amax(1)
        if not self.on_frame:
            return {"layout": layout}
        pixels = self.normalise(image)
        return {"layout": layout, "scene": self._feature_map(pixels), "colours": self._colour_map(pixels, 8)}

    def objects(self, crops: Tensor, masks: Tensor, geometry: Tensor, category: Tensor, **scene: Tensor) -> Tensor:
        state, _ = self.encode(crops, masks, geometry, **scene)
        if isinstance(self.decoder, SequenceDecoder):
            return self.decoder(state, category)
        return self.decoder(state, one_hot(category, self.category_count))

    def encode(self, crops: Tensor, masks: Tensor, geometry: Tensor, **scene: Tensor) -> tuple[Tensor, Tensor]:
        """The decoder's first state, and the object branch's category logits."""
        boxes = geometry[:, :4]
        if self.on_frame:
            pooled = roi_align(scene["scene"], boxes, self.config.roi_size).flatten(1)
            colours = roi_align(scene["colours"], boxes, _COLOUR_GRID)
        else:
            pixels, mask = self.normalise(crops), masks.float()[:, None]
            features = self._feature_map(torch.cat([pixels, mask], 1))
            pooled = functional.adaptive_avg_pool2d(features, self.config.roi_size).flatten(1)
            colours = self._colour_map(pixels * mask, self.config.crop_size // (2 * _COLOUR_GRID))
        appearance, object_features = self.appearance(pooled), self.object_branch(pooled)
        # Equations 1 to 3. The mean keeps the gate at most 1, as the paper's text says it is.
        gate = self.gate_templates(torch.cat([appearance, object_features], 1)).sigmoid().mean(1, keepdim=True)
        refined = appearance + self.object_to_attribute((gate * object_features).relu())
        local_space = self.local_space(_space_tuple(boxes))
        parts = [refined, self.colour(colours.flatten(1)), local_space, scene["layout"].expand_as(local_space)]
        return self.first_state(torch.cat(parts, 1)).tanh(), self.category_estimator(object_features)

    def _feature_map(self, pixels: Tensor) -> Tensor:
        return self.narrow(self.backbone(pixels)[0])

    def _colour_map(self, pixels: Tensor, window: int) -> Tensor:
        filtered = self.colour_filters(pixels)
        return torch.cat([functional.max_pool2d(filtered, window), functional.avg_pool2d(filtered, window)], 1)


def roi_align(features: Tensor, boxes: Tensor, size: int) -> Tensor:
    """RoiAlign with one sample per cell, as GridSample, which TensorRT runs without a plugin.

    `features` is one map for all boxes or one map for each; `boxes` are shares of the map.
    """
    centres = (torch.arange(size, device=boxes.device, dtype=boxes.dtype) + 0.5) / size
    x = boxes[:, 0:1] + centres * (boxes[:, 2:3] - boxes[:, 0:1])
    y = boxes[:, 1:2] + centres * (boxes[:, 3:4] - boxes[:, 1:2])
    grid = 2 * torch.stack([x[:, None, :].expand(-1, size, -1), y[:, :, None].expand(-1, -1, size)], 3) - 1
    if features.shape[0] != 1:
        return functional.grid_sample(features, grid, padding_mode="border", align_corners=False)
    sampled = functional.grid_sample(features, grid.reshape(1, -1, size, 2), padding_mode="border", align_corners=False)
    return sampled[0].unflatten(1, (-1, size)).transpose(0, 1)


def _space_tuple(boxes: Tensor) -> Tensor:
    """Section 3.1.3, from boxes that are shares of the frame."""
    centre, size = (boxes[..., :2] + boxes[..., 2:]) / 2, boxes[..., 2:] - boxes[..., :2]
    width, height = size[..., :1], size[..., 1:]
    return torch.cat([centre, size, (1 + width / (height + 1e-3)).log(), width * height], -1)


def _two_layers(inputs: int, width: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, width), nn.ReLU(), nn.Linear(width, width), nn.ReLU())
