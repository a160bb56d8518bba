"""Scores from arrays of probabilities."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from attr_perception.evaluation.papers import UNLABELLED, glidenet_metrics, vadn_metrics, vaw_metrics
from attr_perception.evaluation.scoring import Confusion, Deviations, Reliability, share
from attr_perception.objects import UNKNOWN
from attr_perception.taxonomy import FLAG_VALUES, AttributeSpec, Category, Taxonomy


@dataclass(frozen=True)
class Outcomes:
    """What a model said beside the truth, one row per object.

    The matrices are [objects, taxonomy.width], in the layout of the network's output.
    """

    category: NDArray[np.integer]
    name: NDArray[np.str_]
    """The dataset's name for the object."""
    probabilities: NDArray[np.float32]
    truth: NDArray[np.bool_]
    """True at each value that the label allows, and at none where an attribute is unlabelled."""
    published: NDArray[np.bool_]
    """True at the published value, and at none for `unknown`."""
    numbers: NDArray[np.float64] = field(default_factory=lambda: np.empty(0))
    """The true number, at the first place of each numeric attribute. Needed only where there is one."""

    def __post_init__(self) -> None:
        if not self.numbers.size:
            object.__setattr__(self, "numbers", np.zeros(self.truth.shape))

    def rows(self, chosen: NDArray[np.bool_]) -> "Outcomes":
        return replace(self, **{each.name: getattr(self, each.name)[chosen] for each in fields(self)})

    @classmethod
    def join(cls, parts: Sequence["Outcomes"]) -> "Outcomes":
        return cls(*(np.concatenate([getattr(part, each.name) for part in parts]) for each in fields(cls)))


def score(outcomes: Outcomes, taxonomy: Taxonomy) -> dict[str, Any]:
    """`attributes` is keyed by `category.attribute` and has those with labels. `papers` is keyed by paper."""
    matrices: list[Any] = [outcomes.probabilities, outcomes.truth, outcomes.published, outcomes.numbers]
    attributes = {
        f"{category.name}.{spec.name}": attribute_scores(spec, *(each[rows, spec.outputs] for each in matrices))
        for category, spec, rows in _labelled(outcomes, taxonomy)
    }
    papers = _paper_scores(outcomes, taxonomy) if attributes else {}
    return {"objects": int(outcomes.truth.any(1).sum()), "attributes": attributes, "papers": papers}


def attribute_scores(
    spec: AttributeSpec,
    probabilities: NDArray[np.float32],
    truth: NDArray[np.bool_],
    published: NDArray[np.bool_],
    numbers: NDArray[np.float64],
) -> dict[str, Any]:
    """Each array is [labelled objects, len(spec.values)]."""
    guesses: Confusion
    answers: Confusion
    if spec.number:
        (read, confidences), guesses, answers = (
            spec.number.read(probabilities),
            Deviations(spec.number),
            Deviations(spec.number),
        )
        rows = zip(numbers[:, 0], read, np.ravel(published.any(1)), strict=True)
        is_right = np.array([_judge_both(guesses, answers, *row) for row in rows])
        errors = {"median_error": guesses.median_error(), "published_median_error": answers.median_error()}
    else:
        guesses, answers = (_confusion(spec, truth, choices) for choices in (probabilities, published))
        is_right = truth[np.arange(len(truth)), probabilities.argmax(1)] & probabilities.any(1)
        confidences, errors = probabilities.max(1).astype(float), {}
    return errors | {
        "objects": len(truth),
        "balanced_accuracy": guesses.balanced_accuracy(),
        "accuracy": guesses.accuracy(),
        "calibration_error": Reliability(confidences, is_right).error(),
        "share_published": share(answers.total - answers.unknown, answers.total),
        "answered_rightly": answers.accuracy(),
        "published_precision": answers.precision(),
        "best_guesses": _counts(guesses),
        "published": _counts(answers),
    }


def _judge_both(guesses: Deviations, answers: Deviations, truth: float, number: float, is_published: np.bool_) -> bool:
    answers.judge(truth, number if is_published else None)
    return guesses.judge(truth, number) == Deviations.RIGHT


def _labelled(outcomes: Outcomes, taxonomy: Taxonomy) -> Iterator[tuple[Category, AttributeSpec, NDArray[np.intp]]]:
    for category in taxonomy.categories.values():
        members = np.flatnonzero(outcomes.category == category.index)
        for spec in category.attributes.values():
            rows = members[outcomes.truth[members, spec.outputs].any(1)]
            if len(rows):
                yield category, spec, rows


def _confusion(spec: AttributeSpec, truth: NDArray[np.bool_], choices: NDArray[Any]) -> Confusion:
    values = np.array(spec.values, object)
    predicted = np.where(choices.any(1), values[choices.argmax(1)], UNKNOWN)
    return Confusion(
        bool(spec.mirror), zip((values[allowed].tolist() for allowed in truth), predicted.tolist(), strict=True)
    )


def _counts(confusion: Confusion) -> dict[str, dict[str, int]]:
    return {"|".join(label): dict(row.most_common()) for label, row in sorted(confusion.counts.items())}


def _paper_scores(outcomes: Outcomes, taxonomy: Taxonomy) -> dict[str, dict[str, float | None]]:
    specs = [(category, spec) for category, spec in taxonomy.attributes() if not (spec.number or spec.gate)]
    if not specs:
        return {}
    if all(spec.values == FLAG_VALUES for _, spec in specs):
        return _flag_scores(outcomes, specs)
    scores, labels, predicted, attribute_of_column = [], [], [], []
    for number, (category, spec) in enumerate(specs):
        probabilities = outcomes.probabilities[:, spec.outputs]
        truth = outcomes.truth[:, spec.outputs] & (outcomes.category == category.index)[:, None]
        # A list label rules out the other values, and does not say which of its own is right.
        allowed = truth.sum(1, keepdims=True)
        is_open = (allowed == 0) | (truth & (allowed > 1))
        labels.append(np.where(is_open, UNLABELLED, truth).astype(np.int8))
        scores.append(probabilities * ~is_open)
        predicted.append((np.arange(len(spec.values)) == probabilities.argmax(1)[:, None]) & (probabilities > 0))
        attribute_of_column += [number] * len(spec.values)
    all_scores, all_labels = np.hstack(scores), np.hstack(labels)
    return {
        "GlideNet": glidenet_metrics(
            all_scores, all_labels, outcomes.category, np.hstack(predicted), np.array(attribute_of_column)
        ),
        "VADN": vadn_metrics(all_scores, all_labels),
    }


def _flag_scores(
    outcomes: Outcomes, specs: Sequence[tuple[Category, AttributeSpec]]
) -> dict[str, dict[str, float | None]]:
    yes = np.array([spec.outputs.start for _, spec in specs])
    applies = outcomes.category[:, None] == [category.index for category, _ in specs]
    scores, positive = outcomes.probabilities[:, yes] * applies, outcomes.truth[:, yes]
    labels = np.where(applies & (positive != outcomes.truth[:, yes + 1]), positive, UNLABELLED).astype(np.int8)
    return {
        "GlideNet": glidenet_metrics(scores, labels, outcomes.name),
        "VAW": vaw_metrics(scores, labels),
        "VADN": vadn_metrics(scores, labels),
    }
