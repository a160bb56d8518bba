"""The papers' measures. `scores` and `labels` are [objects, columns]; a label is 1, 0 or UNLABELLED.

A measure that the labels leave undefined is None.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import average_precision_score, precision_recall_fscore_support

from attr_perception.evaluation.scoring import share

UNLABELLED = 2
"""As in VAW's evaluator."""
VAW_TOP = 15

Scores = NDArray[np.floating]
Labels = NDArray[np.integer]
Measures = dict[str, float | None]


def glidenet_metrics(
    scores: Scores,
    labels: Labels,
    categories: NDArray[Any],
    predicted: NDArray[np.bool_] | None = None,
    attribute_of_column: NDArray[np.integer] | None = None,
) -> Measures:
    """Rates are averaged over object categories, and mAP over columns.

    The defaults are for flags: above 0.5 is positive, and a category's counts are pooled over all columns. For
    attributes with several values, give the chosen values and each column's attribute, to average by attribute first.
    """
    predicted = scores > 0.5 if predicted is None else predicted
    attributes = np.zeros(scores.shape[1], int) if attribute_of_column is None else attribute_of_column
    names, category_of_row = np.unique(categories, return_inverse=True)

    def count(cells: NDArray[np.bool_]) -> NDArray[np.float64]:
        totals = np.zeros((len(names), attributes.max() + 1))
        rows, columns = np.nonzero(cells)
        np.add.at(totals, (category_of_row[rows], attributes[columns]), 1)
        return totals

    def mean_rate(parts: NDArray[np.float64], wholes: NDArray[np.float64]) -> float | None:
        return _mean(_mean(map(share, *of_category)) for of_category in zip(parts, wholes, strict=True))

    positive, negative = labels == 1, labels == 0
    found = count(positive & predicted)
    recall = mean_rate(found, count(positive))
    precision = mean_rate(found, found + count(negative & predicted))
    specificity = mean_rate(count(negative & ~predicted), count(negative))
    return {
        "mA": None if recall is None or specificity is None else (recall + specificity) / 2,
        "mR": recall,
        "F1": None if recall is None else share(2 * (precision or 0) * recall, (precision or 0) + recall) or 0.0,
        "mAP": _mean_average_precision(scores, labels),
    }


def vaw_metrics(scores: Scores, labels: Labels) -> Measures:
    """VAW's official protocol: means over attributes, each scored on its labelled objects.

    Where the official script gives -1 for one undefined attribute, that attribute is left out of the mean.
    """
    positive, negative, predicted = labels == 1, labels == 0, scores > 0.5
    positives, negatives = positive.sum(0), negative.sum(0)
    both = (positives > 0) & (negatives > 0)
    recall = (positive & predicted).sum(0)[both] / positives[both]
    specificity = (negative & ~predicted).sum(0)[both] / negatives[both]
    # The top is chosen among all scores, before the unlabelled ones are dropped.
    top = np.zeros(scores.shape, bool)
    np.put_along_axis(top, np.argsort(-scores, 1, kind="stable")[:, :VAW_TOP], True, 1)
    top &= scores > 0
    labelled = positive | negative
    return {
        "mAP": _mean_average_precision(scores, labels),
        "mA": _mean((recall + specificity) / 2),
        f"mR@{VAW_TOP}": _mean(map(share, (positive & top).sum(0), positives)),
        f"F1@{VAW_TOP}": _pooled(positive[labelled], top[labelled])[2] if negative.any() else None,
    }


def vadn_metrics(scores: Scores, labels: Labels) -> Measures:
    """Section 4.3: objects without a positive label are left out, and all that is not positive counts as wrong."""
    rows = (labels == 1).any(1)
    scores, positive = scores[rows], labels[rows] == 1
    predicted, positives = scores > 0.5, positive.sum(0)
    precision, recall, f1 = _pooled(positive[positive | predicted], predicted[positive | predicted])
    weighted = sum(
        positives[column] * average_precision_score(positive[:, column], scores[:, column])
        for column in np.flatnonzero(positives)
    )
    return {
        "precision": precision,
        "recall": recall,
        "F1": f1,
        "WmAP": share(weighted, int(positives.sum())),
        "attributes per object": share(int(predicted.sum()), len(scores)),
    }


def _mean_average_precision(scores: Scores, labels: Labels) -> float | None:
    # Without a negative, any scores at all would be perfect.
    columns = np.flatnonzero((labels == 1).any(0) & (labels == 0).any(0))
    labelled = labels != UNLABELLED
    return _mean(
        average_precision_score(labels[labelled[:, column], column], scores[labelled[:, column], column])
        for column in columns
    )


def _pooled(positive: NDArray[np.bool_], predicted: NDArray[np.bool_]) -> tuple[float | None, ...]:
    if not positive.any():
        return None, None, None
    measures = precision_recall_fscore_support(positive, predicted, average="binary", zero_division=0)
    return tuple(map(float, measures[:3]))


def _mean(numbers: Iterable[float | None]) -> float | None:
    defined = [number for number in numbers if number is not None]
    return share(sum(defined), len(defined))
