"""Scores results against a ground-truth topic."""

from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from attr_perception.errors import InputError
from attr_perception.evaluation.scoring import Confusion, Deviations, Identity, Reliability, TrueValues, share
from attr_perception.objects import ONE_OF, UNKNOWN, Attribute, Box, ObjectAttributes, Result
from attr_perception.schema import fold
from attr_perception.taxonomy import Taxonomy
from attr_perception.tracking.overlap import overlaps

MIN_IOU = 0.5
_ABSENT = Attribute(UNKNOWN, 0.0, 0.0)
_TOTALS = ("right", "total", "unknown")


class Mistake(NamedTuple):
    """A published value that the truth contradicts."""

    attribute: str
    true_track: int
    truth: str
    value: str
    confidence: float
    box: Box


@dataclass(slots=True)
class _Change:
    """One attribute of one true object, since it last changed."""

    values: set[str]
    frames_waited: int | None = None


class TruthScores:
    """Results against ground truth, frame by frame."""

    def __init__(self, taxonomy: Taxonomy) -> None:
        self._directions = {fold(spec.name) for _, spec in taxonomy.attributes() if spec.mirror}
        self._taxonomy = taxonomy
        self._frames = self._unanswered = self._objects = self._matched = 0
        self._confusions: dict[str, Confusion] = {}
        self._reliability: defaultdict[str, Reliability] = defaultdict(Reliability)
        self._identity = Identity()
        self._since_change: dict[tuple[int, str], _Change] = {}
        self._changes: Counter[str] = Counter()
        self._delays: defaultdict[str, Counter[int]] = defaultdict(Counter)
        self._last_ns, self._laps = -1, 0

    def add(self, result: Result, truth: Result) -> list[Mistake]:
        # After time goes back, an object rightly gets a new track.
        if result.stamp_ns <= self._last_ns:
            self._laps += 1
            self._since_change.clear()
        self._last_ns = result.stamp_ns
        self._frames += 1
        return self._score(result.objects, truth.objects)

    def add_unanswered(self, truth: Result) -> None:
        self._unanswered += 1
        self._score([], truth.objects)

    def _score(self, results: list[ObjectAttributes], truth: list[ObjectAttributes]) -> list[Mistake]:
        """What was not published counts as `unknown`, so that silence never scores above an answer."""
        self._objects += len(truth)
        found_for, mistakes = matches(results, truth), []
        self._matched += len(found_for)
        for position, true in enumerate(truth):
            found = found_for.get(position)
            if found and true.track_id:
                self._identity.add((self._laps, true.track_id), found.track_id or None)
            published = {fold(name): attribute for name, attribute in found.attributes.items()} if found else {}
            for true_name, labelled in true.attributes.items():
                label = tuple(fold(value) for value in labelled.value.split(ONE_OF))
                if label in (("",), (UNKNOWN,)):
                    continue
                attribute = published.get(fold(true_name), _ABSENT)
                key, value = f"{fold(true.category)}.{fold(true_name)}", fold(attribute.value)
                confusion, shown = self._confusion_of(key, true.category, true_name), value
                if not isinstance(confusion, Deviations):
                    confusion.add(label, value)
                elif (number := confusion.scale.parse(labelled.value)) is None:
                    raise InputError(
                        f"the ground truth's {key} is '{labelled.value:.40}', which is no number on its scale"
                    )
                else:
                    label, shown = (confusion.RIGHT,), attribute.value
                    value = confusion.judge(number, confusion.scale.parse(attribute.value))
                if not found:
                    continue
                if true.track_id:
                    self._follow(true.track_id, key, label, value)
                if value != UNKNOWN:
                    self._reliability[key].add(attribute.confidence, value in label)
                if value not in (UNKNOWN, *label):
                    mistakes.append(Mistake(key, true.track_id, labelled.value, shown, attribute.confidence, found.box))
        return mistakes

    def _confusion_of(self, key: str, category: str, name: str) -> Confusion:
        if key not in self._confusions:
            scale = self._taxonomy.scale_of(category, name)
            self._confusions[key] = Deviations(scale) if scale else Confusion(fold(name) in self._directions)
        return self._confusions[key]

    def summary(self, published: Collection[str]) -> dict[str, Any]:
        """`published` has the `category.attribute` of everything in the results, as they spell it."""
        spellings = {fold(key): key for key in published}
        scored = {spellings.get(key, key): confusion for key, confusion in sorted(self._confusions.items())}
        right, total, unknown = (sum(getattr(each, name) for each in scored.values()) for name in _TOTALS)
        balanced = [score for each in scored.values() if (score := each.balanced_accuracy()) is not None]
        has_tracks = self._identity.masks > 0
        return {
            "frames": self._frames,
            "unanswered_frames": self._unanswered,
            "objects": self._objects,
            "matched_objects": self._matched,
            "accuracy": share(right, total),
            "balanced_accuracy": share(sum(balanced), len(balanced)),
            "precision": share(right, total - unknown),
            "identity_accuracy": self._identity.accuracy(),
            "identity_switches": self._identity.switches if has_tracks else None,
            "not_published": sorted(self._confusions.keys() - spellings.keys()),
            "attributes": {key: self._attribute_summary(fold(key), confusion) for key, confusion in scored.items()},
        }

    def _attribute_summary(self, key: str, confusion: Confusion) -> dict[str, Any]:
        delays = self._delays[key]
        return {
            "count": confusion.total,
            "accuracy": confusion.accuracy(),
            "balanced_accuracy": confusion.balanced_accuracy(),
            "precision": confusion.precision(),
            "median_error": confusion.median_error() if isinstance(confusion, Deviations) else None,
            "confusion": {
                ONE_OF.join(label): dict(sorted(row.items())) for label, row in sorted(confusion.counts.items())
            },
            "calibration_error": self._reliability[key].error(),
            "calibration": self._reliability[key].bins(),
            "true_changes": self._changes[key],
            "changes_followed": delays.total(),
            "mean_delay_frames": share(sum(delays.elements()), delays.total()),
            "max_delay_frames": max(delays, default=None),
        }

    def _follow(self, true_track: int, key: str, label: TrueValues, value: str) -> None:
        state = self._since_change.setdefault((true_track, key), _Change(set(label)))
        # Passing from `front` through `front|left` is a change only on reaching `left`.
        state.values &= set(label)
        if not state.values:
            state.values, state.frames_waited = set(label), 0
            self._changes[key] += 1
        if state.frames_waited is not None and value in label:
            self._delays[key][state.frames_waited] += 1
            state.frames_waited = None
        elif state.frames_waited is not None:
            state.frames_waited += 1


def matches(found: list[ObjectAttributes], truth: list[ObjectAttributes]) -> dict[int, ObjectAttributes]:
    """By position in `truth`."""
    if not (found and truth):
        return {}
    overlap = overlaps(*(np.array([each.box for each in objects]) for objects in (found, truth)))
    same = np.array([fold(each.category) for each in found])[:, None] == [fold(each.category) for each in truth]
    overlap = np.where(same & (overlap >= MIN_IOU), overlap, 0)
    rows, columns = linear_sum_assignment(overlap, maximize=True)
    return {column: found[row] for row, column in zip(rows, columns, strict=True) if overlap[row, column]}
