"""Temperatures that make confidences mean what they say, and the thresholds that make published values right."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.optimize import minimize, minimize_scalar
from scipy.special import softmax
from tqdm import tqdm

from attr_perception.backends.model import Calibration, Head
from attr_perception.networks.building import Network, read_batch
from attr_perception.taxonomy import FLAG_VALUES, AttributeSpec, Category, Taxonomy
from attr_perception.training.batches import Samples, collate
from attr_perception.training.lighting import relight
from attr_perception.training.recipe import Augmentation

LEAST_EXAMPLES_TAUGHT = 1
LEAST_THRESHOLD = 0.6
_LEAST_EXAMPLES_SCORED = 20
_TEMPERATURES = (0.3, 5)
_SURE_TEACHER = 0.9
_OFFSET_PENALTY = 0.01
_CRITICAL_PRECISION = 0.99
_BATCH = 32

Labelled = tuple[NDArray[np.float32], NDArray[np.bool_]]
"""Logits, and which values are right."""

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Readings:
    """A network's logits on one dataset."""

    logits: NDArray[np.float32]
    category: NDArray[np.int32]
    target: NDArray[np.float32]

    def labelled(self, category: Category, spec: AttributeSpec) -> Labelled:
        """Logits and right values of the objects with a person's label or, failing that, a teacher's sure one."""
        allowed, soft = np.moveaxis(self.target[:, :, spec.outputs], 1, 0)
        right = np.where(allowed.any(1, keepdims=True), allowed > 0, soft > _SURE_TEACHER)
        rows = (self.category == category.index) & right.any(1)
        return self.logits[rows], right[rows]


@torch.no_grad()
def read_samples(network: Network, samples: Samples, degraded_too: bool) -> Readings:
    """`degraded_too` adds each object once more, as another camera and segmenter might give it."""
    rng, device = np.random.default_rng(0), next(network.parameters()).device
    torch.manual_seed(0)
    parts = []
    for start in tqdm(range(0, len(samples), _BATCH), "reading", leave=False, disable=None):
        rows = range(start, min(start + _BATCH, len(samples)))
        batches = [collate([samples.plain(row) for row in rows])]
        if degraded_too:
            degraded = collate([samples.augmented(row, Augmentation(), rng) for row in rows])
            batches.append(degraded | {"crops": relight(degraded["crops"])})
        for batch in batches:
            logits = read_batch(network, {name: tensor.to(device) for name, tensor in batch.items()})
            parts.append((logits.cpu().numpy(), batch["category"].numpy(), batch["target"].numpy()))
    return Readings(*(np.concatenate(column) for column in zip(*parts, strict=True)))


def calibrate(
    taxonomy: Taxonomy,
    counts: NDArray[np.float64],
    readings: Sequence[Readings],
    balance: float = 0,
    silence_is_no: bool = False,
) -> dict[str, dict[str, Calibration]]:
    """An entry for each attribute of which `counts` shows at least two values taught.

    `balance` is the recipe's. `silence_is_no` is for a network that learns a flag's `no` from the absence of `yes`.
    """
    result: dict[str, dict[str, Calibration]] = {}
    for category in taxonomy.categories.values():
        for spec in category.attributes.values():
            seen = counts[category.index, spec.outputs]
            taught = [value for value, count in zip(spec.values, seen, strict=True) if count >= LEAST_EXAMPLES_TAUGHT]
            if spec.values == FLAG_VALUES and taught == ["yes"] and silence_is_no:
                taught.append("no")
            place = f"{category.name}.{spec.name}"
            if len(taught) < 2:
                if seen.any():
                    logger.warning("%s: left out, since the training data shows fewer than two of its values", place)
                continue
            sets = [reading.labelled(category, spec) for reading in readings]
            sets = [(logits, right) for logits, right in sets if len(logits) >= _LEAST_EXAMPLES_SCORED]
            offsets, temperature, threshold = _choose(spec, taught, sets, balance) if sets else ({}, 1, spec.precision)
            if not sets:
                logger.warning("%s: too few `val` labels to calibrate; its confidence is the network's own", place)
            elif threshold == 1:
                logger.warning("%s: never right %g of the time, so it is `unknown` by default", place, spec.precision)
            thresholds = {value: max(threshold, spec.min_confidence.get(value, 0)) for value in taught}
            result.setdefault(category.name, {})[spec.name] = Calibration(temperature, thresholds, offsets)
    return result


def _choose(
    spec: AttributeSpec, taught: list[str], sets: list[Labelled], balance: float
) -> tuple[dict[str, float], float, float]:
    """Offsets, temperature and threshold. Offsets are kept only if more values can be published with them."""

    def published(fit: tuple[dict[str, float], float, float]) -> int:
        offsets, temperature, threshold = fit
        head = Head(spec, Calibration(temperature, dict.fromkeys(taught, 0), offsets))
        return sum(int((head.probabilities(logits).max(1) >= threshold).sum()) for logits, _ in sets)

    choices: list[dict[str, float]] = [{}]
    # Where being right matters most, no value is favoured for being rare.
    if balance and spec.precision < _CRITICAL_PRECISION:
        choices.append(_fit_offsets(spec, taught, sets, balance))
    return max(((offsets, *_fit(spec, taught, offsets, sets)) for offsets in choices), key=published)


def _fit_offsets(spec: AttributeSpec, taught: list[str], sets: list[Labelled], balance: float) -> dict[str, float]:
    """A network that has learnt its few examples of a rare value by heart names it too seldom on new ones."""
    columns = [spec.values.index(value) for value in taught]
    logits = np.concatenate([logits[:, spec.outputs][:, columns] for logits, _ in sets])
    right = np.concatenate([right[:, columns] for _, right in sets])
    weights = np.concatenate([_label_weights(right, balance) for _, right in sets])

    def cost(parameters: NDArray[np.float64]) -> float:
        offsets, sharpness = parameters[1:], np.exp(parameters[0])
        surprise = -np.log((softmax(logits * sharpness + offsets, 1) * right).sum(1) + 1e-4)
        return float(np.average(surprise, weights=weights) + _OFFSET_PENALTY * offsets @ offsets)

    fitted = minimize(cost, np.zeros(1 + len(taught))).x
    return dict(zip(taught, (fitted[1:] / np.exp(fitted[0])).round(3).tolist(), strict=True))


def _label_weights(right: NDArray[np.bool_], balance: float) -> NDArray[np.float64]:
    _, label, counts = np.unique(right, axis=0, return_inverse=True, return_counts=True)
    weights = counts.clip(_LEAST_EXAMPLES_SCORED)[label.ravel()] ** -float(balance)
    return np.asarray(weights / weights.mean())


def _fit(
    spec: AttributeSpec, taught: list[str], offsets: dict[str, float], sets: list[Labelled]
) -> tuple[float, float]:
    def probabilities(temperature: float, logits: NDArray[np.float32]) -> NDArray[np.float32]:
        return Head(spec, Calibration(temperature, dict.fromkeys(taught, 0), offsets)).probabilities(logits)

    def surprise(temperature: float) -> float:
        """Of the best guess being right or wrong, which is what a confidence speaks of."""
        guesses = [_best_guess(probabilities(temperature, logits), right) for logits, right in sets]
        return -sum(np.log(np.where(correct, sure, 1 - sure) + 1e-3).sum() for sure, correct in guesses)

    temperature = round(float(minimize_scalar(surprise, bounds=_TEMPERATURES).x), 3)
    # The precision must hold on each dataset: an easy one must not carry a hard one.
    return temperature, max(
        least_threshold(probabilities(temperature, logits), right, spec.precision) for logits, right in sets
    )


def least_threshold(probabilities: NDArray[np.float32], right: NDArray[np.bool_], precision: float) -> float:
    """The least threshold at which published values reach `precision`; 1 if none does."""
    confidence, correct = _best_guess(probabilities, right)
    for threshold in np.arange(LEAST_THRESHOLD, 0.999, 0.005).round(3):
        published = correct[confidence >= threshold]
        if len(published) >= _LEAST_EXAMPLES_SCORED / 2 and published.mean() >= precision:
            return float(threshold)
    return 1.0


def _best_guess(probabilities: NDArray[np.float32], right: NDArray[np.bool_]) -> Labelled:
    """Its confidence, and whether it is right."""
    return probabilities.max(1), right[np.arange(len(right)), probabilities.argmax(1)]
