"""GlideNet (Metwaly et al., CVPR 2022). docs/architecture.md lists each departure from the paper."""

from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional

from attr_perception.model.crops import GEOMETRY_SIZE, Preprocessing
from attr_perception.networks.gating import GatedPooling, ObjectDescriptor, Shape, create_gate
from attr_perception.networks.informed import InformedBackbone
from attr_perception.networks.layers import CategoryLinear, Normalise, conv_block, create_backbone, one_hot
from attr_perception.taxonomy import Taxonomy


@dataclass(frozen=True)
class ExtractorConfig:
    """One extractor's backbone and levels."""

    backbone: str = "resnet50.a1_in1k"
    levels: tuple[int, int, int] = (2, 3, 4)
    width: int = 256
    scale: float = 1
    """The size at which it sees its input, relative to the crop or the scene."""


@dataclass(frozen=True)
class GlideNetConfig:
    """The defaults are the paper's (Tables 6 to 9)."""

    crop_size: int = 224
    aspect: float = 1
    """A crop's width over its height, `crop_size`."""
    margin: float = 0
    scene_size: int = 224
    scene_max_age_s: float = 1
    local: ExtractorConfig = ExtractorConfig()
    scene: ExtractorConfig | None = ExtractorConfig()
    intrinsic: ExtractorConfig | None = ExtractorConfig()
    descriptor_width: int = 16
    gates: Literal["full", "coarse"] = "full"
    """`coarse` keeps the descriptor and the gates at a sixteenth of the crop."""
    interpreter: tuple[int, int, int] = (512, 256, 128)
    interpreter_activation: Literal["softmax", "relu"] = "softmax"
    local_sees_mask: bool = False
    geometry_width: int = 0
    layout_width: int = 0
    """If not 0, the interpreter also reads the last two local levels cell by cell, since pooling forgets sides."""


_MOBILENET = "mobilenetv4_conv_small.e2400_r224_in1k"
PRESETS = {
    "paper": GlideNetConfig(),
    "realtime": GlideNetConfig(
        crop_size=96,
        margin=0.125,
        scene_size=64,
        local=ExtractorConfig("mobilenetv3_large_100.ra_in1k", (2, 3, 4), 160),
        scene=ExtractorConfig(_MOBILENET, (1, 2, 3), 16),
        intrinsic=ExtractorConfig(_MOBILENET, (0, 1, 2), 32, scale=0.5),
        descriptor_width=4,
        gates="coarse",
        interpreter=(256, 160, 96),
        interpreter_activation="relu",
        local_sees_mask=True,
        geometry_width=16,
        layout_width=96,
    ),
}


class Extractor(nn.Module):
    """A backbone whose three levels are brought to one width (equations 1 to 3)."""

    def __init__(
        self, config: ExtractorConfig, shape: Shape, pretrained: bool, informed: bool = False, sees_mask: bool = False
    ) -> None:
        super().__init__()
        self.config = config
        shape = tuple(round(side * config.scale) for side in shape)
        backbone = create_backbone(config.backbone, config.levels, pretrained, sees_mask, shape)
        self.level_shapes = [tuple(-(-side // step) for side in shape) for step in backbone.feature_info.reduction()]
        self.projections = nn.ModuleList(
            conv_block(channels, config.width, nn.ReLU(), kernel=1) for channels in backbone.feature_info.channels()
        )
        self.backbone = InformedBackbone(backbone) if informed else backbone

    def forward(self, image: Tensor, mask: Tensor | None = None) -> list[Tensor]:
        if mask is None:
            levels = self.backbone(self._rescale(image))
        else:
            # Averaged over the object's pixels only, so that rescaling lets nothing in from outside.
            support = self._rescale(mask)
            levels = self.backbone(self._rescale(image * mask) * support.clamp(min=1e-3).reciprocal(), support)
        return [project(level) for project, level in zip(self.projections, levels, strict=True)]

    def _rescale(self, image: Tensor) -> Tensor:
        if self.config.scale < 1:
            return functional.avg_pool2d(image, round(1 / self.config.scale))
        if self.config.scale > 1:
            return functional.interpolate(image, scale_factor=self.config.scale, mode="bilinear")
        return image


class GlideNet(nn.Module):
    """Global, local and intrinsic features of an object, gated by its category and mask."""

    def __init__(self, config: GlideNetConfig, taxonomy: Taxonomy, pretrained: bool) -> None:
        super().__init__()
        self.config = config
        self.preprocessing = Preprocessing(
            config.crop_size, config.margin, config.scene_size, config.scene_max_age_s, config.aspect
        )
        crop = self.preprocessing.crop_shape
        self.category_count = categories = len(taxonomy.categories)
        self.normalise = Normalise()
        extractors = {"local": Extractor(config.local, crop, pretrained, sees_mask=config.local_sees_mask)}
        if config.scene:
            extractors["scene"] = Extractor(config.scene, (config.scene_size,) * 2, pretrained)
        if config.intrinsic:
            extractors["intrinsic"] = Extractor(config.intrinsic, crop, pretrained, informed=True)
        self.extractors = nn.ModuleDict(extractors)

        full = config.gates == "full"
        gate_shape = tuple(side // 8 if full else -(-(side // 4) // 4) for side in crop)
        self.category_estimator = nn.Linear(3 * config.local.width, categories)
        self.shrink_mask = nn.Identity() if full else nn.AvgPool2d(4)
        self.descriptor = ObjectDescriptor(categories, config.descriptor_width, upsample=full)
        self.gates = nn.ModuleDict(
            {name: create_gate(config.descriptor_width, 2 if full else 1) for name in extractors}
        )
        self.pooling = nn.ModuleDict(
            {name: GatedPooling(gate_shape, extractor.level_shapes) for name, extractor in extractors.items()}
        )
        self.geometry = (
            nn.Sequential(nn.Linear(GEOMETRY_SIZE, config.geometry_width), nn.ReLU()) if config.geometry_width else None
        )
        first, second, third = config.interpreter
        self.layout = None
        if config.layout_width:
            cells = [rows * columns for rows, columns in extractors["local"].level_shapes[1:]]
            self.layout = nn.ModuleList(_cell_reader(config.local.width, count, config.layout_width) for count in cells)
        extras = config.geometry_width + 2 * config.layout_width
        self.reduce = nn.Sequential(
            nn.Linear(sum(extractor.config.width for extractor in extractors.values()) + extras, first),
            nn.ReLU(),
            nn.Linear(first, second),
            nn.Softmax(1) if config.interpreter_activation == "softmax" else nn.ReLU(),
        )
        self.head_hidden = CategoryLinear(categories, second, third)
        self.head_output = CategoryLinear(categories, third, taxonomy.width)

    def scene(self, image: Tensor, boxes: Tensor) -> dict[str, Tensor]:
        if "scene" not in self.extractors:
            return {"scene": boxes[:, :1] * 0}
        return {"scene": _positions(self.extractors["scene"](self.normalise(image)))}

    def objects(self, crops: Tensor, masks: Tensor, geometry: Tensor, category: Tensor, scene: Tensor) -> Tensor:
        levels = self.extract(crops, masks)
        return self.interpret(levels, self.category_logits(levels["local"]), masks, geometry, category, scene)

    def extract(self, crops: Tensor, masks: Tensor) -> dict[str, list[Tensor]]:
        image, mask = self.normalise(crops), masks.float()[:, None]
        levels = {
            "local": self.extractors["local"](torch.cat([image, mask], 1) if self.config.local_sees_mask else image)
        }
        if "intrinsic" in self.extractors:
            levels["intrinsic"] = self.extractors["intrinsic"](image, mask)
        return levels

    def category_logits(self, local_levels: list[Tensor]) -> Tensor:
        return self.category_estimator(average_levels(local_levels))

    def interpret(
        self,
        levels: dict[str, list[Tensor]],
        category_logits: Tensor,
        masks: Tensor,
        geometry: Tensor,
        category: Tensor,
        scene: Tensor,
    ) -> Tensor:
        description = self.descriptor(self.shrink_mask(masks.float()[:, None]), category_logits.softmax(1))
        parts = [self.pooling[name](_positions(levels[name]), self.gates[name](description)) for name in levels]
        if "scene" in self.extractors:
            parts.append(self.pooling["scene"](scene, self.gates["scene"](description), shared=scene.shape[0] == 1))
        if self.geometry:
            parts.append(self.geometry(geometry))
        if self.layout:
            parts += [read(level) for read, level in zip(self.layout, levels["local"][1:], strict=True)]
        chosen = one_hot(category, self.category_count)
        return self.head_output(self.head_hidden(self.reduce(torch.cat(parts, 1)), chosen).relu(), chosen)


def average_levels(levels: list[Tensor]) -> Tensor:
    return torch.cat([level.mean((2, 3)) for level in levels], 1)


def _cell_reader(channels: int, cells: int, width: int) -> nn.Sequential:
    narrow = max(8 * width // cells, 1)
    return nn.Sequential(
        nn.Conv2d(channels, narrow, 1, bias=False),
        nn.Flatten(),
        nn.Linear(narrow * cells, width),
        nn.BatchNorm1d(width),
    )


def _positions(levels: list[Tensor]) -> Tensor:
    return torch.cat([level.flatten(2) for level in levels], 2)
