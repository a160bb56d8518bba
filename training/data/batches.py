"""Batches of network inputs and targets from packs. A training batch depends on its number alone."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from torch import Tensor

from attr_perception.datasets.labels import labels_of
from attr_perception.model.crops import SCENE_BOXES, Inputs, Preprocessing, box_geometry, object_inputs, scene_layout
from attr_perception.taxonomy import Category, Taxonomy
from attr_perception.training.data import augment
from attr_perception.training.data.augment import Cutout
from attr_perception.training.data.packing import Pack, PackedObject
from attr_perception.training.data.targets import mirror_order, rarities, target_shares, target_vectors
from attr_perception.training.recipe import Augmentation

Batch = dict[str, Tensor]
_MOST_FAVOURED = 4


class Samples:
    """The objects of some packs that have a category."""

    def __init__(self, packs: Sequence[tuple[Pack, float]], taxonomy: Taxonomy, preprocessing: Preprocessing) -> None:
        self.taxonomy, self.preprocessing = taxonomy, preprocessing
        self.entries: list[tuple[Pack, PackedObject, Category]] = []
        weights = []
        for pack, weight in packs:
            for packed in pack.objects:
                if category := taxonomy.category_of(packed.record.label):
                    self.entries.append((pack, packed, category))
                    weights.append(weight)
        self.weights = np.array(weights, np.float64)
        self._targets = np.zeros((len(self), 2, taxonomy.width), np.float32)
        for index, (_, packed, category) in enumerate(self.entries):
            self._targets[index] = target_vectors(packed.record, category, taxonomy.width)
        indices = np.array([category.index for _, _, category in self.entries])
        self._members = {category: indices == category.index for category in taxonomy.categories.values()}
        self._mirror_orders = [mirror_order(category, taxonomy.width) for category in taxonomy.categories.values()]
        self._in_scenes = [
            index for index, (pack, packed, _) in enumerate(self.entries) if pack.frames[packed.frame].thumbnail
        ]
        self._occluders = [
            index for index in self._in_scenes if self.entries[index][1].mask and self._is_unhidden(index)
        ]

    def __len__(self) -> int:
        return len(self.entries)

    def value_counts(self, weighted: bool) -> NDArray[np.float64]:
        weights = self.weights if weighted else np.ones(len(self))
        return np.array(
            [weights[rows] @ target_shares(self._targets[rows], each) for each, rows in self._members.items()]
        )

    def favour_rare_values(self, balance: float) -> None:
        """Draw objects with a rare label more often. Each dataset keeps its share."""
        ratios = np.ones(len(self))
        for category, rows in self._members.items():
            ratios[rows] = rarities(self._targets[rows], category)
        factors = np.minimum(ratios**balance, _MOST_FAVOURED)
        _, dataset = np.unique([id(pack) for pack, _, _ in self.entries], return_inverse=True)
        self.weights = self.weights * factors * (np.bincount(dataset) / np.bincount(dataset, factors))[dataset]

    def plain(self, index: int) -> Inputs:
        return self._sample(index, self._cutout(index), self._targets[index])

    def mirrored(self, index: int) -> Inputs:
        """As it is, if its category cannot be mirrored."""
        sample, category = self.plain(index), self.entries[index][2]
        if category.mirrorable:
            sample |= {name: sample[name][:, ::-1] for name in ("crops", "masks")}
            sample["target"] = sample["target"][:, self._mirror_orders[category.index]]
            _mirror_scene(sample)
        return sample

    def augmented(self, index: int, shares: Augmentation, rng: Generator) -> Inputs:
        pack, packed, category = self.entries[index]
        cutout, target = self._cutout(index), self._targets[index].copy()
        has_scene = pack.frames[packed.frame].thumbnail is not None
        if cutout.mask is not None and self._occluders and rng.random() < shares.occlude:
            cutout = self._occlude(cutout, target, category, rng)
        mirror = category.mirrorable and rng.random() < 0.5
        if mirror:
            target = target[:, self._mirror_orders[category.index]]
        pasted = not has_scene and bool(self._in_scenes) and rng.random() < 0.7
        backdrop = self._cutout(_pick(self._in_scenes, rng)).rgb if pasted else None
        cutout = augment.degrade(augment.warp(cutout, backdrop, mirror, shares.shrink, rng), rng)
        if rng.random() < shares.turn:
            cutout = augment.turn(cutout, rng)
            for spec in category.attributes.values():
                target[:, spec.outputs] *= spec.gate or len(spec.lamps) == len(spec.values)
        if rng.random() < (0.5 if cutout.mask is None else shares.drop_mask):
            cutout = augment.loosen_box(cutout, rng)
        elif cutout.mask is None or rng.random() < 0.06:
            cutout = augment.invent_mask(augment.loosen_box(cutout, rng), rng)
        else:
            cutout = augment.roughen_mask(cutout, rng)
        sample = self._sample(index, cutout, target)
        if self.preprocessing.scene_max_age_s > 0:
            if self._in_scenes and (pasted or rng.random() < shares.drop_scene):
                sample |= self._scene(_pick(self._in_scenes, rng))
            _move(sample["geometry"], cutout, packed, pasted or (has_scene and rng.random() < 0.5), rng)
        if mirror:
            _mirror_scene(sample)
        if rng.random() < shares.sodium:
            _light_with_sodium(sample, category, rng)
        return sample

    def _is_unhidden(self, index: int) -> bool:
        _, packed, category = self.entries[index]
        unhidden = augment.HIDDEN_LEVELS[:1]
        return any(
            each.spec.values == augment.HIDDEN_LEVELS and each.allowed == unhidden
            for each in labels_of(packed.record, category)
        )

    def _occlude(self, cutout: Cutout, target: NDArray[np.float32], category: Category, rng: Generator) -> Cutout:
        """Hide part of an unoccluded object, and write how much into `target`."""
        spec = next((each for each in category.attributes.values() if each.values == augment.HIDDEN_LEVELS), None)
        if not spec or not target[0, spec.outputs.start]:
            return cutout
        result = augment.occlude(cutout, self._cutout(_pick(self._occluders, rng)), rng)
        if result is None:
            return cutout
        target[:, spec.outputs] = 0
        target[0, spec.outputs.start + spec.values.index(result[1])] = 1
        return result[0]

    def _cutout(self, index: int) -> Cutout:
        pack, packed, _ = self.entries[index]
        return Cutout(
            pack.picture(packed.patch), pack.picture(packed.mask) if packed.mask else None, packed.box_in_patch
        )

    def _sample(self, index: int, cutout: Cutout, target: NDArray[np.float32]) -> Inputs:
        pack, packed, category = self.entries[index]
        frame = pack.frames[packed.frame]
        inputs = object_inputs(cutout.rgb, [cutout.instance()], [category.index], self.preprocessing)
        sample = {name: array[0] for name, array in inputs.items()}
        sample["geometry"][:6] = box_geometry(packed.record.box, frame.width, frame.height)
        return sample | self._scene(index) | {"target": target}

    def _scene(self, index: int) -> Inputs:
        pack, packed, _ = self.entries[index]
        frame, size = pack.frames[packed.frame], self.preprocessing.scene_size
        categories = np.full(SCENE_BOXES, -1, np.int64)
        for position, label in enumerate(frame.labels[:SCENE_BOXES]):
            category = self.taxonomy.category_of(label)
            categories[position] = category.index if category else -1
        return {
            "image": cv2.resize(pack.picture(frame.thumbnail or packed.patch), (size, size)),
            "boxes": scene_layout(frame.boxes, frame.width, frame.height),
            "box_categories": categories,
        }


class TrainingBatches(torch.utils.data.Dataset[Batch]):
    """Batches by number, drawn by weight."""

    def __init__(self, samples: Samples, batch_size: int, shares: Augmentation, seed: int) -> None:
        self.samples, self.batch_size, self.shares, self.seed = samples, batch_size, shares, seed
        self._cumulative = samples.weights.cumsum() / samples.weights.sum()

    def __getitem__(self, number: int) -> Batch:
        rng = np.random.default_rng([self.seed, number])
        indices = self._cumulative.searchsorted(rng.random(self.batch_size)).clip(max=len(self.samples) - 1).tolist()
        if self.shares.enabled:
            batch = collate([self.samples.augmented(index, self.shares, rng) for index in indices])
        else:
            batch = collate([self.samples.plain(index) for index in indices])
        return batch | {"samples": torch.tensor(indices)}


def collate(samples: Sequence[Inputs]) -> Batch:
    return {name: torch.from_numpy(np.stack([sample[name] for sample in samples])) for name in samples[0]}


def _mirror_scene(sample: Inputs) -> None:
    sample["image"] = sample["image"][:, ::-1]
    for boxes in (sample["boxes"], sample["geometry"]):
        boxes[..., [0, 2]] = 1 - boxes[..., [2, 0]]


def _light_with_sodium(sample: Inputs, category: Category, rng: Generator) -> None:
    """No colour can be told in it, so the network is taught that all are as likely."""
    light = augment.sodium_light(rng)
    sample |= {name: cv2.transform(np.ascontiguousarray(sample[name]), light) for name in ("crops", "image")}
    for spec in category.attributes.values():
        if spec.needs_colour:
            sample["target"][:, spec.outputs] = [[0], [1 / len(spec.values)]]


def _move(geometry: NDArray[Any], cutout: Cutout, packed: PackedObject, anywhere: bool, rng: Generator) -> None:
    """Follow the augmented box's size, at another camera's resolution; `anywhere` also forgets its place."""
    now, before = np.array(cutout.box), np.array(packed.box_in_patch)
    change = np.log2(np.maximum(now[2:] - now[:2], 1) / (before[2:] - before[:2]))
    geometry[4:6] += (change + rng.normal(0, 0.4) + rng.normal(0, 0.1, 2)) / 8
    if anywhere:
        size = np.minimum(2 ** (8 * geometry[4:6]) / rng.uniform((640, 360), (2048, 1200)), 1)
        geometry[:2] = rng.uniform(0, 1 - size)
        geometry[2:4] = geometry[:2] + size


def _pick(indices: list[int], rng: Generator) -> int:
    return indices[rng.integers(len(indices))]
