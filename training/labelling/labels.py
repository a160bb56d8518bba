"""Asks a teacher about the objects that lack a label, and writes its answers with contact sheets."""

import json
import logging
import os
from collections import defaultdict
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from attr_perception.datasets.coco import MODEL_LABELLED
from attr_perception.datasets.records import Record, pictures_of
from attr_perception.errors import InputError
from attr_perception.files import atomic_output
from attr_perception.objects import Instance
from attr_perception.schema import find_name, fold
from attr_perception.taxonomy import AttributeSpec, Taxonomy
from attr_perception.training.labelling.sheets import TILE, spread, write_sheet
from attr_perception.training.labelling.teacher import Teacher, cut_out

BATCH = 8

log = logging.getLogger(__name__)


class Labeller:
    """Labels the attributes of a taxonomy that have prompts, or those of them in `names`, into the COCO file `out`."""

    def __init__(self, taxonomy: Path, names: Sequence[str] | None, out: Path) -> None:
        self._taxonomy, self._source, self._out = Taxonomy.load(taxonomy), taxonomy, out
        self._prompted = _prompted(self._taxonomy, names, taxonomy)
        self._labelled: defaultdict[AttributeSpec, list[Record]] = defaultdict(list)
        self.work = out.with_name(f"{out.name}.work")

    def unlabelled(self, records: Sequence[Record]) -> list[Record]:
        """Those to ask about. Their earlier soft labels for these attributes are taken away."""
        for record in records:
            for spec in self._attributes_of(record):
                record.soft_labels.pop(spec.name, None)
        wanted = [each for each in records if any(_candidates(each, spec) for spec in self._attributes_of(each))]
        if not wanted:
            raise InputError(f"no object lacks an attribute that has prompts in {self._source}")
        self.work.mkdir(parents=True, exist_ok=True)
        return wanted

    def label(
        self, records: Sequence[Record], teacher: Teacher, temperature: float, min_pixels: int, min_visible: float
    ) -> None:
        views = (
            (record, cut_out(rgb, instance, teacher.size))
            for rgb, instances in pictures_of(records)
            for record, instance in instances.items()
            if _readable(instance, min_pixels, min_visible)
        )
        while batch := dict(islice(views, BATCH)):
            for record, embedding in zip(batch, teacher.embed(list(batch.values())), strict=True):
                for spec in self._attributes_of(record):
                    if (values := _candidates(record, spec)) and _applies(record, spec):
                        record.soft_labels[spec.name] = teacher.probabilities(embedding, spec, values, temperature)
                        self._labelled[spec].append(record)
        count = len(set().union(*self._labelled.values()))
        log.info("%s: %d objects model-labelled, %d too small or hidden", self._out, count, len(records) - count)

    def write(self, document: Any, records: Sequence[Record], pictures: Sequence[Path]) -> None:
        for image, path in zip(document["images"], pictures, strict=True):
            image["file_name"] = os.path.relpath(path.parent.resolve() / path.name, self._out.parent)
        for annotation, record in zip(document["annotations"], records, strict=True):
            annotation.pop(MODEL_LABELLED, None)
            if record.soft_labels:
                annotation[MODEL_LABELLED] = record.soft_labels
        with atomic_output(self._out, overwrite=True) as draft:
            draft.write_text(json.dumps(document))
        for category, spec in self._taxonomy.attributes():
            sheet = self.work / f"{category.name}.{spec.name}.png".replace("/", "_")
            sheet.unlink(missing_ok=True)
            if spec in self._prompted[category.name]:
                _review(spec, self._labelled[spec], sheet)

    def _attributes_of(self, record: Record) -> list[AttributeSpec]:
        category = self._taxonomy.category_of(record.label)
        return self._prompted[category.name] if category else []


def _prompted(taxonomy: Taxonomy, names: Sequence[str] | None, source: Path) -> dict[str, list[AttributeSpec]]:
    chosen = {
        name: [
            spec for spec in category.attributes.values() if spec.prompts and (not names or find_name(spec.name, names))
        ]
        for name, category in taxonomy.categories.items()
    }
    specs = [spec for group in chosen.values() for spec in group]
    for name in names or ():
        if not find_name(name, (spec.name for spec in specs)):
            raise InputError(f"{source}: no attribute '{name}' has prompts")
    for spec in specs:
        if missing := [value for value in spec.values if not spec.prompts.get(value)]:
            raise InputError(f"{source}: {spec.name} has no prompt for {', '.join(missing)}")
    return chosen


def _human(record: Record, name: str) -> tuple[str, ...]:
    return record.attributes.get(find_name(name, record.attributes) or "", ())


def _candidates(record: Record, spec: AttributeSpec) -> list[str]:
    """The values that the teacher may choose among; none where a person chose one, or one that the taxonomy lacks."""
    human = _human(record, spec.name)
    if len(human) == 1 or not all(find_name(value, spec.values) for value in human):
        return []
    allowed = human or spec.label_allows.get(fold(record.label), spec.values)
    return [value for value in spec.values if find_name(value, allowed)]


def _applies(record: Record, spec: AttributeSpec) -> bool:
    return all(
        [fold(value)] == list(map(fold, _human(record, name))) or record.soft_labels.get(name, {}).get(value, 0) > 0.5
        for name, value in spec.only_if.items()
    )


def _readable(instance: Instance, min_pixels: int, min_visible: float) -> bool:
    x0, y0, x1, y1 = instance.box
    area = (x1 - x0) * (y1 - y0)
    visible = area if instance.mask is None else np.count_nonzero(instance.mask)
    return bool(visible >= max(min_pixels, min_visible * area))


def _review(spec: AttributeSpec, records: Sequence[Record], path: Path) -> None:
    """A row for each value, from the teacher's surest example to its least sure."""
    ranked: dict[str, list[tuple[float, Record]]] = {value: [] for value in spec.values}
    for record in records:
        value, probability = max(record.soft_labels[spec.name].items(), key=lambda item: item[1])
        ranked[value].append((probability, record))
    rows = {}
    for value, examples in ranked.items():
        examples.sort(key=lambda example: -example[0])
        rows[f"{value} ({len(examples)})"] = [
            (cut_out(rgb, instance, TILE), f"#{record.id}  {record.soft_labels[spec.name][value]:.2f}")
            for place in spread(len(examples))
            for rgb, instances in pictures_of([examples[place][1]])
            for record, instance in instances.items()
        ]
    with atomic_output(path, overwrite=True) as draft:
        write_sheet(draft, rows)
    log.info("%s: %s", path, ", ".join(rows))
