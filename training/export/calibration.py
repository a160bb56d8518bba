"""Temperatures that make confidences mean what they say, and the thresholds that make published values right."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.optimize import minimize, minimize_scalar
from scipy.special import betaincinv, softmax
from tqdm import tqdm

from attr_perception.model.heads import Calibration, Head
from attr_perception.networks.building import Network, infer_batch
from attr_perception.taxonomy import AttributeSpec, Category
from attr_perception.training.check import trained_values
from attr_perception.training.data.batches import Samples, collate
from attr_perception.training.data.lighting import relight
from attr_perception.training.inheritance import Inheritance
from attr_perception.training.recipe import Augmentation

LEAST_THRESHOLD = 0.6
_LEAST_EXAMPLES_SCORED = 20
_TEMPERATURES = (0.3, 5)
_SURE_TEACHER = 0.9
_OFFSET_PENALTY = 0.01
_CRITICAL_PRECISION = 0.99
_BATCH = 32
_RISK = 0.05
"""Of certifying a precision that the model does not have."""
_FALSE_ALARM = 0.2
"""Of holding that a dataset falls short of a precision that it has."""

logger = logging.getLogger(__name__)


class Labelled(NamedTuple):
    """Predictions of one attribute."""

    logits: NDArray[np.float32]
    right: NDArray[np.bool_]
    """By value."""
    identity: NDArray[np.str_]
    """The same for all predictions of one object."""


class Guesses(NamedTuple):
    """The best guess of each prediction."""

    confidence: NDArray[np.float32]
    is_right: NDArray[np.bool_]
    identity: NDArray[np.str_]

    def objects_published(self, threshold: float) -> tuple[float, float]:
        """How many distinct objects are published rightly, and wrongly. An object's predictions share its one vote."""
        _, objects, predictions = np.unique(self.identity, return_inverse=True, return_counts=True)
        votes = (self.confidence >= threshold) / predictions[objects]
        return float(votes @ self.is_right), float(votes @ ~self.is_right)


@dataclass(frozen=True)
class Predictions:
    """A network's logits on one dataset."""

    logits: NDArray[np.float32]
    category: NDArray[np.int32]
    target: NDArray[np.float32]
    identity: NDArray[np.str_]

    def labelled(self, category: Category, spec: AttributeSpec) -> Labelled:
        """Logits and right values of the objects with a person's label or, failing that, a teacher's sure one."""
        allowed, soft = np.moveaxis(self.target[:, :, spec.outputs], 1, 0)
        right = np.where(allowed.any(1, keepdims=True), allowed > 0, soft > _SURE_TEACHER)
        rows = (self.category == category.index) & right.any(1)
        if spec.number:
            # Without a distribution, the label is only what another attribute implies.
            rows &= soft.any(1)
        return Labelled(self.logits[rows], right[rows], self.identity[rows])


@torch.no_grad()
def infer_samples(network: Network, samples: Samples, degraded_too: bool) -> Predictions:
    """`degraded_too` adds each object twice more: mirrored, and as another camera and segmenter might give it."""
    rng, device = np.random.default_rng(0), next(network.parameters()).device
    torch.manual_seed(0)
    parts = []
    for start in tqdm(range(0, len(samples), _BATCH), "inferring", leave=False, disable=None):
        rows = range(start, min(start + _BATCH, len(samples)))
        batches = [collate([samples.plain(row) for row in rows])]
        if degraded_too:
            degraded = collate([samples.augmented(row, Augmentation(), rng) for row in rows])
            batches.append(degraded | {"crops": relight(degraded["crops"], Augmentation())})
            batches.append(collate([samples.mirrored(row) for row in rows]))
        identity = np.array([samples.entries[row][1].identity for row in rows])
        for batch in batches:
            logits = infer_batch(network, {name: tensor.to(device) for name, tensor in batch.items()})
            parts.append((logits.cpu().numpy(), batch["category"].numpy(), batch["target"].numpy(), identity))
    return Predictions(*(np.concatenate(column) for column in zip(*parts, strict=True)))


def calibrate(
    categories: Iterable[Category],
    counts: NDArray[np.float64],
    predictions: Sequence[Predictions],
    balance: float = 0,
    silence_is_no: bool = False,
    inheritance: Inheritance | None = None,
) -> dict[str, dict[str, Calibration]]:
    """An entry for each attribute that is inherited, or of which `counts` shows at least two values.

    `balance` is the recipe's. `silence_is_no` is for a network that learns a flag's `no` from the absence of `yes`.
    """
    result: dict[str, dict[str, Calibration]] = {}
    for category in categories:
        for spec in category.attributes.values():
            place, trained = f"{category.name}.{spec.name}", trained_values(counts, category, spec, silence_is_no)
            inherited = inheritance.calibration_of(category, spec, trained) if inheritance else None
            if inheritance and inherited and (category.name, spec.name) in inheritance.kept:
                entry = inherited
            elif len(trained) >= 2:
                sets = [each for prediction in predictions if len((each := prediction.labelled(category, spec)).logits)]
                entry = _calibration(
                    spec, list(inherited.thresholds) if inherited else trained, sets, balance, inherited, place
                )
            else:
                if trained:
                    logger.warning("%s: left out, since the training data shows fewer than two of its values", place)
                continue
            thresholds = {
                value: max(least, spec.min_confidence.get(value, 0)) for value, least in entry.thresholds.items()
            }
            result.setdefault(category.name, {})[spec.name] = replace(entry, thresholds=thresholds)
    return result


def _calibration(
    spec: AttributeSpec,
    trained: list[str],
    sets: list[Labelled],
    balance: float,
    inherited: Calibration | None,
    place: str,
) -> Calibration:
    """Evidence that is too thin to certify the precision may make a model more careful, and never less."""
    shown = {spec.values[index] for each in sets for index in np.flatnonzero(each.right.any(0))}
    if sets and not (inherited and set(trained) - shown - set(spec.withheld)):
        offsets, temperature, threshold = _choose(spec, trained, sets, balance)
        if threshold < 1:
            return Calibration(temperature, dict.fromkeys(trained, threshold), offsets)
    careful = inherited or Calibration(1, dict.fromkeys(trained, spec.precision))
    if sets:
        temperature = max(careful.temperature, _fit_temperature(spec, trained, careful.offsets, sets))
        careful = replace(careful, temperature=temperature)
    observed = least_threshold(_guesses(Head(spec, careful), sets), spec.precision, certified=False)
    if observed == 1:
        logger.warning("%s: never right %g of the time, so it is `unknown` by default", place, spec.precision)
    else:
        logger.warning(
            "%s: `val` cannot show a precision of %g, which takes %d distinct objects read rightly; %s",
            place,
            spec.precision,
            np.ceil(np.log(_RISK) / np.log(np.clip(spec.precision, 1e-9, 1 - 1e-9))),
            "it keeps its parent's calibration" if inherited else "its confidence is the network's own, or lower",
        )
    return replace(careful, thresholds={value: max(least, observed) for value, least in careful.thresholds.items()})


def _choose(
    spec: AttributeSpec, trained: list[str], sets: list[Labelled], balance: float
) -> tuple[dict[str, float], float, float]:
    """Offsets, temperature and threshold. Offsets are kept only if more values can be published with them."""
    choices: list[dict[str, float]] = [{}]
    # Where being right matters most, no value is favoured for being rare.
    if balance and spec.precision < _CRITICAL_PRECISION and not (spec.number or spec.gate):
        choices.append(_fit_offsets(spec, trained, sets, balance))
    fits = []
    for offsets in choices:
        temperature = _fit_temperature(spec, trained, offsets, sets)
        guesses = _guesses(Head(spec, Calibration(temperature, dict.fromkeys(trained, 0), offsets)), sets)
        threshold = least_threshold(guesses, spec.precision, certified=True)
        published = sum(np.count_nonzero(each.confidence >= threshold) for each in guesses) if threshold < 1 else 0
        fits.append((published, (offsets, temperature, threshold)))
    return max(fits, key=lambda fit: fit[0])[1]


def _fit_offsets(spec: AttributeSpec, trained: list[str], sets: list[Labelled], balance: float) -> dict[str, float]:
    """A network that has learnt its few examples of a rare value by heart names it too seldom on new ones."""
    columns = [spec.values.index(value) for value in trained]
    logits = np.concatenate([logits[:, spec.outputs][:, columns] for logits, _, _ in sets])
    right = np.concatenate([right[:, columns] for _, right, _ in sets])
    weights = np.concatenate([_label_weights(right, balance) for _, right, _ in sets])

    def cost(parameters: NDArray[np.float64]) -> float:
        offsets, sharpness = parameters[1:], np.exp(parameters[0])
        surprise = -np.log((softmax(logits * sharpness + offsets, 1) * right).sum(1) + 1e-4)
        return float(np.average(surprise, weights=weights) + _OFFSET_PENALTY * offsets @ offsets)

    fitted = minimize(cost, np.zeros(1 + len(trained))).x
    offsets = dict(zip(trained, (fitted[1:] / np.exp(fitted[0])).tolist(), strict=True))
    # That one side is commoner than the other is a habit of the dataset.
    return {
        value: round((own + offsets.get(spec.mirror.get(value, value), own)) / 2, 3) for value, own in offsets.items()
    }


def _label_weights(right: NDArray[np.bool_], balance: float) -> NDArray[np.float64]:
    _, label, counts = np.unique(right, axis=0, return_inverse=True, return_counts=True)
    weights = counts.clip(_LEAST_EXAMPLES_SCORED)[label.ravel()] ** -float(balance)
    return np.asarray(weights / weights.mean())


def _fit_temperature(
    spec: AttributeSpec, trained: list[str], offsets: Mapping[str, float], sets: list[Labelled]
) -> float:
    def surprise(temperature: float) -> float:
        """Of the best guess being right or wrong, which is what a confidence speaks of."""
        guesses = _guesses(Head(spec, Calibration(temperature, dict.fromkeys(trained, 0), offsets)), sets)
        return -float(sum(np.log(np.where(is_right, sure, 1 - sure) + 1e-3).sum() for sure, is_right, _ in guesses))

    return round(float(minimize_scalar(surprise, bounds=_TEMPERATURES).x), 3)


def least_threshold(datasets: Sequence[Guesses], precision: float, certified: bool) -> float:
    """The least threshold at which published values reach `precision`; 1 if none does.

    It must be observed on all datasets together; if `certified`, even at the lower end of a one-sided Clopper-Pearson
    interval. So that an easy dataset does not carry a hard one, none may fall short by more than chance explains.
    """
    if not datasets:
        return LEAST_THRESHOLD
    together = Guesses(*map(np.concatenate, zip(*datasets, strict=True)))

    def falls_short(right: float, wrong: float) -> bool:
        return bool(wrong and betaincinv(right + 1, wrong, 1 - _FALSE_ALARM) < precision)

    for threshold in np.arange(LEAST_THRESHOLD, 0.999, 0.005).round(3):
        right, wrong = together.objects_published(threshold)
        reached = right and (betaincinv(right, wrong + 1, _RISK) if certified else right / (right + wrong))
        if reached >= precision and not any(falls_short(*each.objects_published(threshold)) for each in datasets):
            return float(threshold)
    return 1.0


def _guesses(head: Head, sets: list[Labelled]) -> list[Guesses]:
    guesses = []
    for logits, right, identity in sets:
        choices, confidences = head.best(head.probabilities(logits))
        guesses.append(Guesses(confidences, right[np.arange(len(right)), choices], identity))
    return guesses
