"""A plain classifier of crops: what teams usually build, and so what the benchmark compares with."""

from dataclasses import dataclass
from typing import Any

import timm
from torch import Tensor, nn

from attr_perception.model.crops import Preprocessing
from attr_perception.networks.layers import CategoryLinear, Normalise, one_hot, require_architecture
from attr_perception.taxonomy import Taxonomy


@dataclass(frozen=True)
class ClassifierConfig:
    """Any timm classifier."""

    backbone: str = "mobilenetv4_conv_small.e2400_r224_in1k"
    crop_size: int = 128


PRESETS = {"realtime": ClassifierConfig()}


class Classifier(nn.Module):
    """It sees the pixels of the box, and neither mask, place nor scene."""

    def __init__(self, config: ClassifierConfig, taxonomy: Taxonomy, pretrained: bool) -> None:
        super().__init__()
        self.config, self.category_count = config, len(taxonomy.categories)
        self.preprocessing = Preprocessing(config.crop_size, margin=0, scene_size=16, scene_max_age_s=1)
        self.normalise = Normalise()
        require_architecture(config.backbone)
        backbone: Any = timm.create_model(config.backbone, pretrained, num_classes=0)
        self.backbone = backbone
        self.head_output = CategoryLinear(self.category_count, backbone.head_hidden_size, taxonomy.width)

    def scene(self, image: Tensor, boxes: Tensor) -> dict[str, Tensor]:
        return {"scene": boxes[:, :1] * 0}

    def objects(self, crops: Tensor, masks: Tensor, geometry: Tensor, category: Tensor, scene: Tensor) -> Tensor:
        return self.head_output(self.backbone(self.normalise(crops)), one_hot(category, self.category_count))
