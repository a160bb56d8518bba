"""A model that learns from some corrections, while its parent teaches it all that they say nothing of."""

import logging
import zlib
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import torch

from attr_perception.datasets.coco import read_coco
from attr_perception.datasets.labels import labels_of
from attr_perception.datasets.records import Record
from attr_perception.errors import InputError
from attr_perception.model.folder import Model, Part
from attr_perception.networks.building import Network, load_network
from attr_perception.pictures import read_image
from attr_perception.taxonomy import Taxonomy
from attr_perception.training.adapting import Adapting, Role
from attr_perception.training.data.batches import Samples
from attr_perception.training.export.folder import Trained, write_model
from attr_perception.training.generate.camera import LIGHT, SIGN, Backgrounds
from attr_perception.training.generate.dataset import Drawn, write_dataset
from attr_perception.training.generate.dice import Dice
from attr_perception.training.generate.lettering import Lettering
from attr_perception.training.loop import fit
from attr_perception.training.recipe import Augmentation, Dataset, Recipe
from attr_perception.training.runs import Run

LEAST_CORRECTIONS, HELD_OUT_ONE_IN, DRAWN = 16, 6, 2000
_BATCH, _LEARNING_RATE, _ENOUGH_GIVEN = 32, 1e-3, 100

logger = logging.getLogger(__name__)


class Source(NamedTuple):
    """Some objects to train on, and their share of the draws."""

    records: list[Record]
    role: Role
    draws: float


class Finetuning:
    """`work` is a folder for what is thrown away afterwards."""

    def __init__(self, parent: Model, records: Sequence[Record], unlabelled: Sequence[Record], work: Path) -> None:
        self._parent, self._work, taxonomy = parent, work, parent.taxonomy
        corrected = {record for record in records if has_labels(record, taxonomy)}
        held = {record.object_name for record in corrected if _is_held_out(record)}
        self.held_out = [record for record in records if record in corrected and record.object_name in held]
        others = [record for record in records if record.object_name not in held]
        self._corrected = [record for record in others if record in corrected]
        self._unlabelled = [record for record in others if record not in corrected]
        self._given = _without_labels(unlabelled)
        self._parts = [part for part in parent.parts if len(_of(part, self._corrected)) >= LEAST_CORRECTIONS]
        if not self._parts or not self.changed(self.held_out):
            raise InputError(
                f"{len(corrected)} objects have a label, which is too few: one of the model's parts needs "
                f"{LEAST_CORRECTIONS}, beside those held out. A prediction that nobody changed is no label"
            )
        for part in (part for part in parent.parts if part not in self._parts and _of(part, self._corrected)):
            logger.warning("%s: stays as it is, with under %d corrections", ", ".join(part.heads), LEAST_CORRECTIONS)

    def changed(self, records: Sequence[Record]) -> list[Record]:
        """Those that the new model may answer differently."""
        return [record for part in self._parts for record in _of(part, records)]

    def drawn(self, seed: int) -> list[Record]:
        """Lights and signs with known labels, if a part that reads them is changed."""
        if not self.changed([Record(Path(), label, (0, 0, 1, 1)) for label in (LIGHT, SIGN)]):
            return []
        path = self._work / f"drawn{seed}" / "train.json"
        write_dataset(path, Drawn(Lettering([]), Backgrounds([], Dice(str(seed)))), DRAWN, seed, 2)
        return read_coco(path)

    def write(self, folder: Path, steps: int) -> None:
        """With the parent's calibration, which a few corrections cannot replace."""
        parent = self._parent
        gains, drawn = _gains(self._corrected + self._unlabelled), self.drawn(seed=0)
        parts = {
            part.name: Trained(self._train(part, self._sources(part, gains, drawn), gains, steps), tuple(part.heads))
            if part in self._parts
            else part
            for part in parent.parts
        }
        calibration = {
            category: {name: head.calibration for name, head in heads.items()}
            for category, heads in parent.heads.items()
        }
        write_model(parts, parent.taxonomy, folder, calibration, f"derived from a model under: {parent.licence}")

    def _sources(self, part: Part, gains: torch.Tensor, drawn: list[Record]) -> list[Source]:
        corrected, unlabelled, given = (_of(part, each) for each in (self._corrected, self._unlabelled, self._given))
        logger.info("%s: learning from %d corrected objects", ", ".join(part.heads), len(corrected))
        # Without a cast to take out, the parent would teach the very mistakes that were corrected.
        cast = float((gains.max() / gains.min() - 1).clamp(0.1, 1))
        sources = [
            Source(corrected, Role.LEARNT, 0.375),
            Source(unlabelled, Role.LEARNT, 0.25 * cast),
            Source(_elsewhere(corrected + unlabelled), Role.LEARNT, 0.04),
            Source(given, Role.KEPT, 0.4),
            Source(_of(part, drawn), Role.KEPT, 0.5),
            Source(_without_labels(unlabelled + corrected) if len(given) < _ENOUGH_GIVEN else [], Role.DISGUISED, 0.4),
        ]
        return [source for source in sources if source.records]

    def _train(self, part: Part, sources: list[Source], gains: torch.Tensor, steps: int) -> Network:
        network = load_network(part)
        roles = torch.tensor([source.role for source in sources for _ in source.records])
        recipe = Recipe(
            categories=tuple(part.heads),
            train=(Dataset(path=self._work),),
            weight_decay=0,
            augment=Augmentation(shrink=0, darken=0, drop_mask=0.1, drop_scene=0.2),
            balance=0,
            epochs=steps * _BATCH / len(roles),
            batch_size=_BATCH,
            learning_rate=_LEARNING_RATE,
            checkpoint_steps=2 * steps,
        )
        run = Run.start(self._work / f"run_{part.name}", recipe, part.taxonomy)
        packs = [(run.pack(records, part.preprocessing), draws / len(records)) for records, _, draws in sources]
        train, no_val = (Samples(each, part.taxonomy, part.preprocessing) for each in (packs, []))
        fit(run, network, train, no_val, training_of=partial(Adapting, parent=part, roles=roles, gains=gains))
        return network.to("cpu", memory_format=torch.contiguous_format)  # type: ignore[call-overload,no-any-return]


def has_labels(record: Record, taxonomy: Taxonomy) -> bool:
    category = taxonomy.category_of(record.label)
    return category is not None and any(label.certain for label in labels_of(record, category))


def _of(part: Part, records: Sequence[Record]) -> list[Record]:
    return [each for each in records if (own := part.taxonomy.category_of(each.label)) and own.name in part.heads]


def _without_labels(records: Sequence[Record]) -> list[Record]:
    return [replace(record, attributes={}, soft_labels={}) for record in records]


def _is_held_out(record: Record) -> bool:
    return zlib.crc32(record.object_name.encode()) % HELD_OUT_ONE_IN == 0


def _gains(records: Sequence[Record]) -> torch.Tensor:
    """By channel, what makes their pictures grey on average."""
    means = np.mean([cv2.mean(read_image(path))[:3] for path in {each.image for each in records}], 0).clip(1)
    return torch.from_numpy(means.mean() / means).float()


def _elsewhere(records: Sequence[Record]) -> list[Record]:
    """Boxes at random places, so that it goes on telling an object from none."""
    rng, moved = np.random.default_rng(0), []
    for record in records:
        x0, y0, x1, y1 = record.box
        width, height = record.image_size or (x1, y1)
        x, y = rng.random() * max(width - (x1 - x0), 0), rng.random() * max(height - (y1 - y0), 0)
        moved.append(Record(record.image, record.label, (x, y, x + (x1 - x0), y + (y1 - y0))))
    return moved
