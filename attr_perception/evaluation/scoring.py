"""The project's measures of accuracy, calibration and identity."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from statistics import median

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import min_weight_full_bipartite_matching

from attr_perception.objects import UNKNOWN
from attr_perception.scale import Scale

TrueValues = tuple[str, ...]
"""The true value; several mean one of these."""
MIN_EXAMPLES = 15
CALIBRATION_BINS = 10


class Confusion:
    """How often each label met each prediction, for one attribute. `unknown` is never right.

    For a direction, a list label marks an object on the boundary between two values, which says nothing about either.
    """

    def __init__(self, is_direction: bool, outcomes: Iterable[tuple[Sequence[str], str]] = ()) -> None:
        self._is_direction = is_direction
        self.counts: defaultdict[TrueValues, Counter[str]] = defaultdict(Counter)
        for label, predicted in outcomes:
            self.add(label, predicted)

    def add(self, label: Sequence[str], predicted: str) -> None:
        self.counts[tuple(sorted(label))][predicted] += 1

    @property
    def total(self) -> int:
        return sum(row.total() for row in self.counts.values())

    @property
    def right(self) -> int:
        return sum(row[value] for label, row in self.counts.items() for value in label)

    @property
    def unknown(self) -> int:
        return sum(row[UNKNOWN] for row in self.counts.values())

    def accuracy(self) -> float | None:
        return share(self.right, self.total)

    def precision(self) -> float | None:
        """Accuracy among the predictions that are not `unknown`."""
        return share(self.right, self.total - self.unknown)

    def recalls(self, min_examples: int = MIN_EXAMPLES) -> dict[TrueValues, float]:
        return {
            label: sum(row[value] for value in label) / row.total()
            for label, row in sorted(self.counts.items())
            if row.total() >= min_examples and not (len(label) > 1 and self._is_direction)
        }

    def balanced_accuracy(self, min_examples: int = MIN_EXAMPLES) -> float | None:
        """The mean recall of the distinct labels that have enough examples; None if none has."""
        recalls = self.recalls(min_examples)
        return share(sum(recalls.values()), len(recalls))


class Deviations(Confusion):
    """A numeric attribute's outcomes: a number is right within the scale's tolerance, and its error is kept too."""

    RIGHT, WRONG = "within_tolerance", "beyond_tolerance"

    def __init__(self, scale: Scale) -> None:
        super().__init__(is_direction=False)
        self.scale = scale
        self._errors: Counter[float] = Counter()

    def judge(self, truth: float, number: float | None) -> str:
        """Counts an outcome, and says which it is."""
        verdict = UNKNOWN
        if number is not None:
            error = abs(float(self.scale.difference(number, truth)))
            self._errors[round(error, self.scale.decimals + 1)] += 1
            verdict = self.RIGHT if error <= self.scale.tolerance else self.WRONG
        self.add((self.RIGHT,), verdict)
        return verdict

    def median_error(self) -> float | None:
        return median(self._errors.elements()) if self._errors else None


class Reliability:
    """Confidence against accuracy, in bins of equal width."""

    def __init__(self, confidences: ArrayLike = (), right: ArrayLike = ()) -> None:
        self._sums: NDArray[np.float64] = np.zeros((CALIBRATION_BINS, 3))
        for confidence, is_right in zip(np.ravel(confidences).tolist(), np.ravel(right).tolist(), strict=True):
            self.add(confidence, is_right)

    def add(self, confidence: float, is_right: bool) -> None:
        self._sums[min(max(int(confidence * CALIBRATION_BINS), 0), CALIBRATION_BINS - 1)] += (1, confidence, is_right)

    def bins(self) -> list[dict[str, float]]:
        return [
            {"count": int(count), "confidence": confidence / count, "accuracy": right / count}
            for count, confidence, right in self._sums.tolist()
            if count
        ]

    def error(self) -> float | None:
        """Expected calibration error."""
        count, confidence, right = self._sums.T
        return share(np.abs(confidence - right).sum(), count.sum())


class Identity:
    """Track ids against true objects. For several clips, make both kinds of id unique: (clip, id)."""

    def __init__(self) -> None:
        self.masks = self.switches = 0
        self._together: Counter[tuple[Hashable, Hashable]] = Counter()
        self._last: dict[Hashable, Hashable] = {}

    def add(self, true_id: Hashable, track_id: Hashable | None) -> None:
        """One mask, in order of time. `track_id` is None if it got none."""
        self.masks += 1
        if track_id is not None:
            self._together[true_id, track_id] += 1
            self.switches += self._last.get(true_id, track_id) != track_id
            self._last[true_id] = track_id

    def accuracy(self) -> float | None:
        """The share of masks that carry their object's one best-matched track id; a track serves one object."""
        if not self._together:
            return share(0, self.masks)
        rows, columns = (_numbered(ids) for ids in zip(*self._together, strict=True))
        counts = np.array(list(self._together.values()))
        # Every object also gets a track of its own that is worth nothing, so that a full matching exists.
        objects = np.arange(max(rows) + 1)
        places = (np.append(rows, objects), np.append(columns, objects + max(columns) + 1))
        worth = csr_matrix((np.append(counts, 0 * objects) + 1.0, places))
        matched = worth[min_weight_full_bipartite_matching(worth, maximize=True)].sum() - len(objects)
        return share(matched, self.masks)


def _numbered(ids: Sequence[Hashable]) -> list[int]:
    numbers: dict[Hashable, int] = {}
    return [numbers.setdefault(key, len(numbers)) for key in ids]


def share(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None
