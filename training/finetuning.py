"""A model that learns from some corrections, while its parent teaches it all that they say nothing of."""

import logging
import zlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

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
from attr_perception.training.data.batches import Samples
from attr_perception.training.export.folder import Trained, write_model
from attr_perception.training.generate.camera import LIGHT, SIGN, Backgrounds
from attr_perception.training.generate.dataset import Drawn, write_dataset
from attr_perception.training.generate.dice import Dice
from attr_perception.training.generate.lettering import Lettering
from attr_perception.training.loop import fit
from attr_perception.training.recipe import Augmentation, Dataset, Recipe, Teacher
from attr_perception.training.runs import Run

LEAST_CORRECTIONS, HELD_OUT_ONE_IN, DRAWN = 16, 6, 2000
_BATCH, _LEARNING_RATE = 32, 1e-3
_EARLY_WEIGHTS = 80_000
_DRAWS = {"corrected": 0.6, "unlabelled": 0.04, "neutral": 0.3, "elsewhere": 0.06, "given": 0.4, "drawn": 0.5}

logger = logging.getLogger(__name__)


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
        self._given = [replace(record, attributes={}, soft_labels={}) for record in unlabelled]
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
        parent, seen = self._parent, self._corrected + self._unlabelled
        sources = {
            "corrected": self._corrected,
            "unlabelled": self._unlabelled,
            "neutral": _neutral(seen, self._work),
            "given": self._given,
            "elsewhere": _elsewhere(seen),
            "drawn": self.drawn(seed=0),
        }
        parts = {
            part.name: Trained(self._train(part, sources, steps), tuple(part.heads)) if part in self._parts else part
            for part in parent.parts
        }
        calibration = {
            category: {name: head.calibration for name, head in heads.items()}
            for category, heads in parent.heads.items()
        }
        write_model(parts, parent.taxonomy, folder, calibration, f"derived from a model under: {parent.licence}")

    def _train(self, part: Part, sources: dict[str, list[Record]], steps: int) -> Network:
        network, parent = load_network(part), str(self._parent.folder.resolve())
        _fix_late_layers(network)
        own = {name: found for name, records in sources.items() if (found := _of(part, records))}
        recipe = Recipe(
            categories=tuple(part.heads),
            train=(Dataset(path=self._work),),
            # Here `freeze` only holds batch norm's statistics still.
            start_from=parent,
            freeze=True,
            teacher=Teacher(model=parent, yields=True),
            augment=Augmentation(shrink=0, darken=0, drop_mask=0.1, drop_scene=0.2),
            balance=0,
            epochs=steps * _BATCH / sum(map(len, own.values())),
            batch_size=_BATCH,
            learning_rate=_LEARNING_RATE,
            checkpoint_steps=2 * steps,
        )
        run = Run.start(self._work / f"run_{part.name}", recipe, part.taxonomy)
        packs = [(run.pack(records, part.preprocessing), _DRAWS[name] / len(records)) for name, records in own.items()]
        logger.info("%s: learning from %d corrected objects", ", ".join(part.heads), len(own["corrected"]))
        train, no_val = (Samples(each, part.taxonomy, part.preprocessing) for each in (packs, []))
        fit(run, network, train, no_val, calibrated_as=part)
        return network.to("cpu", memory_format=torch.contiguous_format)  # type: ignore[call-overload,no-any-return]


def _fix_late_layers(network: Network) -> None:
    """A new camera changes what a backbone's first layers see. Training any others makes it less sure everywhere."""
    counts = Counter[str]()
    for name, weights in network.named_parameters():
        owner, is_in_backbone, _ = name.partition("backbone")
        weights.requires_grad_(bool(is_in_backbone) and counts[owner] < _EARLY_WEIGHTS)
        counts[owner] += weights.numel()


def has_labels(record: Record, taxonomy: Taxonomy) -> bool:
    category = taxonomy.category_of(record.label)
    return category is not None and any(label.certain for label in labels_of(record, category))


def _of(part: Part, records: Sequence[Record]) -> list[Record]:
    return [each for each in records if (own := part.taxonomy.category_of(each.label)) and own.name in part.heads]


def _is_held_out(record: Record) -> bool:
    return zlib.crc32(record.object_name.encode()) % HELD_OUT_ONE_IN == 0


def _neutral(records: Sequence[Record], folder: Path) -> list[Record]:
    """Without labels and without their camera's cast: the nearest thing at hand to what the parent was good at."""
    copies = {path: folder / f"{number}.jpg" for number, path in enumerate(dict.fromkeys(e.image for e in records))}
    means = np.mean([cv2.mean(read_image(path))[:3] for path in copies], 0).clip(1)
    for path, copy in copies.items():
        cv2.imencode(".jpg", cv2.transform(read_image(path), np.diag(means.mean() / means))[..., ::-1])[1].tofile(copy)
    return [replace(record, image=copies[record.image], attributes={}, soft_labels={}) for record in records]


def _elsewhere(records: Sequence[Record]) -> list[Record]:
    """Boxes at random places, so that it goes on telling an object from none."""
    rng, moved = np.random.default_rng(0), []
    for record in records:
        size = np.subtract(record.box[2:], record.box[:2])
        x, y = rng.random(2) * np.maximum(np.subtract(record.image_size or record.box[2:], size), 0)
        moved.append(Record(record.image, record.label, (float(x), float(y), float(x + size[0]), float(y + size[1]))))
    return moved
