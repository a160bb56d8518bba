"""The benchmark's networks. Their weights are random, which does not change their speed."""

from pathlib import Path
from typing import cast

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from attr_perception.backends.parity import probe_inputs
from attr_perception.backends.selection import open_backend
from attr_perception.model.crops import Inputs, object_inputs, scene_inputs
from attr_perception.model.folder import Model
from attr_perception.networks.building import build_network, load_network
from attr_perception.networks.gating import Shape, resize
from attr_perception.networks.glidenet import Extractor, GlideNet
from attr_perception.objects import Image, Instance, ObjectAttributes
from attr_perception.training.export.folder import Trained, write_model


def write_untrained(folder: Path, description: dict[str, str], model: str) -> None:
    """A network for the taxonomy of `model`."""
    torch.manual_seed(0)
    taxonomy = Model.load(model).taxonomy
    write_model({"": Trained(build_network(description, taxonomy, pretrained=False))}, taxonomy, folder)


class _UpsampledPooling(nn.Module):
    """Equation 9 as it is written: every level is resized to the gate's size."""

    def __init__(self, level_shapes: list[Shape]) -> None:
        super().__init__()
        self.level_shapes = level_shapes

    def forward(self, features: Tensor, gate: Tensor, shared: bool = False) -> Tensor:
        levels = features.split([rows * columns for rows, columns in self.level_shapes], 2)
        gated = [
            resize(level.unflatten(2, shape), gate.shape[-2:]) * gate[:, index, None]
            for index, (level, shape) in enumerate(zip(levels, self.level_shapes, strict=True))
        ]
        return torch.stack(gated).mean((3, 4)).sum(0)


class PublishedGlideNet:
    """PyTorch, and the whole network, scene included, once per object."""

    def __init__(self, folder: Path, threads: int) -> None:
        torch.set_num_threads(threads)
        (self.part,) = Model.load(folder).parts
        network = load_network(self.part)
        assert isinstance(network, GlideNet)
        for name, extractor in network.extractors.items():
            network.pooling[name] = _UpsampledPooling(cast(Extractor, extractor).level_shapes)
        self._network = network

    def process(self, rgb: Image, instances: list[Instance], stamp: float) -> list[ObjectAttributes]:
        """Publishes nothing: only its time counts."""
        preprocessing, boxes = self.part.preprocessing, [instance.box for instance in instances]
        for instance in instances:
            if category := self.part.taxonomy.category_of(instance.label):
                objects = object_inputs(rgb, [instance], [category.index], preprocessing)
                self.logits(scene_inputs(rgb, boxes, preprocessing), objects)
        return []

    @torch.inference_mode()
    def logits(self, scene: Inputs, objects: Inputs) -> NDArray[np.float32]:
        features = self._network.scene(**{name: torch.from_numpy(array) for name, array in scene.items()})
        tensors = {name: torch.from_numpy(array) for name, array in objects.items()}
        return np.asarray(self._network.objects(**tensors, **features))


def compare_paths(folder: Path, threads: int) -> tuple[float, float]:
    """The largest difference in any logit between the published and the optimised path on the same objects,
    and, for scale, between different objects of one category."""
    published = PublishedGlideNet(folder, threads)
    backend = open_backend(published.part, "onnxruntime", threads)
    scene, objects = probe_inputs(published.part, count=4)
    objects["category"][:] = objects["category"][0]
    ours = backend.infer(objects, backend.encode_scene(scene))
    rows = [{name: array[row : row + 1] for name, array in objects.items()} for row in range(len(ours))]
    theirs = np.concatenate([published.logits(scene, row) for row in rows])
    return float(np.abs(ours - theirs).max()), float(np.ptp(ours, axis=0).max())
