"""A Pipeline's results on labelled records, scored as a whole and by kind of object."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from attr_perception.datasets.labels import labels_of
from attr_perception.datasets.records import Record, pictures_of, require_pictures
from attr_perception.errors import InputError
from attr_perception.evaluation.metrics import Outcomes, score
from attr_perception.model.folder import Model
from attr_perception.objects import ONE_OF, UNKNOWN, Image, Instance, ObjectAttributes
from attr_perception.pipeline import Pipeline
from attr_perception.schema import find_name, fold
from attr_perception.taxonomy import Taxonomy

SMALL_AREA, LARGE_AREA = 32**2, 96**2
"""COCO's size classes, here by the box's area."""
NIGHT_BRIGHTNESS = 55
LOW_FILL = 0.35
"""The mask-to-box ratio under which the GlideNet paper calls an object low-pixel."""


@dataclass(frozen=True)
class StillScores:
    """A model's outcomes on records, one row each."""

    as_given: Outcomes
    from_boxes: Outcomes
    teacher: NDArray[np.bool_]
    """A second `truth`: the likeliest values of each model-labelled attribute that is no number."""
    area: NDArray[np.float64]
    fill: NDArray[np.float64]
    """The mask-to-box ratio; 0 without a mask."""
    brightness: NDArray[np.float64]
    """The mean of the object's picture, from 0 to 255."""
    not_scored: Counter[str]
    """Labels that the model cannot be scored on, by reason."""
    results: list[dict[str, Any]]
    """For `compare`: each labelled object, with what was published beside each label."""

    @classmethod
    def join(cls, parts: Sequence["StillScores"]) -> "StillScores":
        return cls(
            Outcomes.join([part.as_given for part in parts]),
            Outcomes.join([part.from_boxes for part in parts]),
            np.concatenate([part.teacher for part in parts]),
            np.concatenate([part.area for part in parts]),
            np.concatenate([part.fill for part in parts]),
            np.concatenate([part.brightness for part in parts]),
            sum((part.not_scored for part in parts), Counter()),
            [],
        )

    def report(self, taxonomy: Taxonomy) -> dict[str, Any]:
        has_mask = self.fill > 0
        groups = {
            "small": self.area < SMALL_AREA,
            "medium": (self.area >= SMALL_AREA) & (self.area < LARGE_AREA),
            "large": self.area >= LARGE_AREA,
            "bright": self.brightness >= NIGHT_BRIGHTNESS,
            "dark": self.brightness < NIGHT_BRIGHTNESS,
            f"fill<{LOW_FILL}": has_mask & (self.fill < LOW_FILL),
            f"fill>={LOW_FILL}": self.fill >= LOW_FILL,
            "mask input": has_mask,
        }

        def scores(rows: NDArray[np.bool_]) -> dict[str, Any]:
            taught = score(replace(self.as_given, truth=self.teacher).rows(rows), taxonomy)
            return score(self.as_given.rows(rows), taxonomy) | {"model_labelled": taught["attributes"]}

        breakdown = {name: scores(rows) for name, rows in groups.items() if rows.any()}
        return {
            **scores(np.ones(len(self.area), bool)),
            "breakdown": {**breakdown, "box input": score(self.from_boxes, taxonomy)},
            "not_scored": dict(self.not_scored.most_common()),
        }


def evaluate_records(pipeline: Pipeline, records: Sequence[Record], name: str) -> StillScores:
    """Each object is inferred as given and, if it has a mask, again from its box alone."""
    category, truth, teacher, numbers, not_scored = _labels(records, pipeline.model)
    if not (truth.any() or teacher.any()):
        reasons = "".join(f"; {reason}" for reason, _ in not_scored.most_common(3))
        raise InputError(f"{name}: none of its {len(records)} objects has a label that the model can answer{reasons}")
    row_of = {record: row for row, record in enumerate(records)}
    scored = {records[row].image for row in np.flatnonzero((truth | teacher).any(1)).tolist()}
    wanted = [record for record in records if record.image in scored]
    require_pictures(wanted)

    def on_fault(record: Record, error: InputError) -> None:
        not_scored[str(error)] += 1
        truth[row_of[record]] = teacher[row_of[record]] = False

    names = np.array([record.label for record in records])
    as_given, from_boxes = (
        Outcomes(category, names, np.zeros(truth.shape, np.float32), truth, np.zeros_like(truth), numbers)
        for _ in range(2)
    )
    results = []
    area, fill, brightness = np.zeros((3, len(records)))
    for rgb, usable in pictures_of(wanted, on_fault):
        instances = {row_of[record]: instance for record, instance in usable.items()}
        rows = list(instances)
        brightness[rows] = rgb[::4, ::4].mean()
        for row, instance in instances.items():
            x0, y0, x1, y1 = instance.box
            area[row], fill[row] = (x1 - x0) * (y1 - y0), 0 if instance.mask is None else instance.mask.mean()
        found = zip(usable, _infer(pipeline, rgb, instances, as_given), strict=True)
        results += [_result(record, result, pipeline.model) for record, result in found if result.category]
        if fill[rows].any():
            _infer(pipeline, rgb, {row: replace(item, mask=None) for row, item in instances.items()}, from_boxes)
        else:
            from_boxes.probabilities[rows] = as_given.probabilities[rows]
            from_boxes.published[rows] = as_given.published[rows]
    return StillScores(as_given, from_boxes, teacher, area, fill, brightness, not_scored, results)


def _result(record: Record, result: ObjectAttributes, model: Model) -> dict[str, Any]:
    category, answers = model.taxonomy.categories[result.category], {}
    for label in labels_of(record, category):
        truth = ONE_OF.join(label.certain) if label.number is None else str(label.number)
        if truth and not label.spec.gate:
            answer = result.attributes.get(label.spec.name)
            answers[f"{fold(category.name)}.{fold(label.spec.name)}"] = [answer.value if answer else UNKNOWN, truth]
    return {
        "image": str(record.image.resolve()),
        "box": list(map(float, record.box)),
        "track": record.object_name,
        "answers": answers,
    }


def _labels(
    records: Sequence[Record], model: Model
) -> tuple[NDArray[np.int_], NDArray[np.bool_], NDArray[np.bool_], NDArray[np.float64], Counter[str]]:
    indices = np.full(len(records), -1)
    truth, teacher = np.zeros((2, len(records), model.taxonomy.width), bool)
    numbers = np.zeros(truth.shape)
    not_scored: Counter[str] = Counter()
    for row, record in enumerate(records):
        category = model.taxonomy.category_of(record.label)
        if category is None:
            not_scored[f"{record.label!r} maps to no category"] += 1
            continue
        indices[row], heads = category.index, model.heads[category.name]
        for name in {*record.attributes, *record.soft_labels}:
            if name not in heads and not find_name(name, heads):
                not_scored[f"the model has no {name!r} for {category.name}"] += 1
        for label in labels_of(record, category):
            spec = label.spec
            if spec.name in heads:
                not_scored.update(f"{value!r} is no value of {category.name}.{spec.name}" for value in label.unknown)
                truth[row, spec.outputs] = [value in label.allowed for value in spec.values]
                numbers[row, spec.outputs.start] = label.number or 0
                most = max(label.soft.values(), default=0)
                likeliest = [label.soft.get(value) == most for value in spec.values]
                teacher[row, spec.outputs] = not (spec.number or all(likeliest)) and likeliest
    return indices, truth, teacher, numbers, not_scored


def _infer(
    pipeline: Pipeline, rgb: Image, instances: dict[int, Instance], outcomes: Outcomes
) -> list[ObjectAttributes]:
    results, predictions = pipeline.explain(rgb, instances.values())
    for row, prediction, result in zip(instances, predictions, results, strict=True):
        for name, probabilities in prediction.items():
            spec, answer = pipeline.model.heads[result.category][name].spec, result.attributes.get(name)
            outcomes.probabilities[row, spec.outputs] = probabilities
            if spec.gate:
                # It is never published, and shows in whether anything else is.
                is_silent = all(each.value == UNKNOWN for each in result.attributes.values())
                outcomes.published[row, spec.outputs.start + is_silent] = True
            elif answer and answer.value != UNKNOWN:
                place = (
                    spec.number.nearest_mark(float(answer.value)) if spec.number else spec.values.index(answer.value)
                )
                outcomes.published[row, spec.outputs.start + place] = True
    return results
