import numpy as np
import pytest
from sklearn import metrics as reference

from attr_perception.evaluation.metrics import Outcomes, score
from attr_perception.evaluation.papers import UNLABELLED, glidenet_metrics, vadn_metrics, vaw_metrics
from attr_perception.taxonomy import Taxonomy

TAXONOMY = Taxonomy({"categories": {"light": {"attributes": {"state": {"values": ["red", "yellow", "green"]}}}}})


def outcomes(probabilities, truth, published=None):
    probabilities, truth = np.array(probabilities, np.float32), np.array(truth, bool)
    published = probabilities > 0.8 if published is None else published
    return Outcomes(np.zeros(len(truth), int), np.full(len(truth), "light"), probabilities, truth, published)


@pytest.mark.parametrize("seed", range(3))
def test_one_value_per_attribute_scores_as_in_scikit_learn(seed):
    random = np.random.default_rng(seed)
    probabilities, labels = random.dirichlet([1, 1, 1], 200), random.integers(0, 3, 200)
    result = score(outcomes(probabilities, np.eye(3)[labels]), TAXONOMY)
    guesses = probabilities.argmax(1)
    balanced = reference.balanced_accuracy_score(labels, guesses)
    assert result["attributes"]["light.state"]["balanced_accuracy"] == pytest.approx(balanced)
    assert result["papers"]["GlideNet"]["mR"] == pytest.approx(reference.accuracy_score(labels, guesses))
    mean_ap = reference.average_precision_score(np.eye(3)[labels], probabilities)
    assert result["papers"]["GlideNet"]["mAP"] == pytest.approx(mean_ap)


def test_red_read_as_green_shows_in_the_guesses_and_in_what_is_published():
    probabilities = [[0.9, 0.05, 0.05], [0.05, 0.05, 0.9], [0.3, 0.1, 0.6], [0.1, 0.6, 0.3], [0, 0, 0], [1, 0, 0]]
    truth = [[1, 0, 0], [1, 0, 0], [1, 0, 0], [1, 1, 0], [1, 0, 0], [0, 0, 0]]
    result = score(outcomes(probabilities, truth), TAXONOMY)["attributes"]["light.state"]
    assert result["best_guesses"] == {"red": {"green": 2, "red": 1, "unknown": 1}, "red|yellow": {"yellow": 1}}
    assert result["published"] == {"red": {"unknown": 2, "red": 1, "green": 1}, "red|yellow": {"unknown": 1}}
    assert [result[key] for key in ("objects", "accuracy", "share_published", "published_precision")] == [
        5,
        0.4,
        0.4,
        0.5,
    ]
    assert result["calibration_error"] == pytest.approx((0.8 + 0.2) / 5)
    assert result["balanced_accuracy"] is None


@pytest.mark.parametrize("seed", range(3))
def test_vaws_protocol_scores_each_attribute_on_its_labelled_objects(seed):
    random = np.random.default_rng(seed)
    scores, labels = random.random((60, 20)), random.integers(0, 3, (60, 20))
    top = scores >= np.sort(scores)[:, -15, None]
    labelled = labels != UNLABELLED

    def mean(measure, predictions):
        return np.mean([measure(labels[rows, at], predictions[rows, at]) for at, rows in enumerate(labelled.T)])

    assert vaw_metrics(scores, labels) == pytest.approx(
        {
            "mAP": mean(reference.average_precision_score, scores),
            "mA": mean(reference.balanced_accuracy_score, scores > 0.5),
            "mR@15": mean(reference.recall_score, top),
            "F1@15": reference.f1_score(labels[labelled], top[labelled]),
        }
    )


def test_vaw_counts_neither_one_half_as_positive_nor_zero_as_in_the_top():
    result = vaw_metrics(np.array([[0.5, 0.0], [0.1, 0.0]]), np.array([[1, 1], [0, 0]]))
    assert (result["mA"], result["mR@15"]) == (0.5, 0.5)


def test_glidenet_weighs_a_rare_category_like_a_common_one():
    scores, labels = np.array([[0.9, 0.1]] * 9 + [[0.2, 0.8]]), np.array([[1, 0]] * 10)
    result = glidenet_metrics(scores, labels, np.array(["car"] * 9 + ["cat"]))
    assert result == {"mA": 0.5, "mR": 0.5, "F1": 0.5, "mAP": None}


def test_vadn_ignores_objects_without_positives_and_counts_the_unlabelled_as_wrong():
    scores = np.array([[0.9, 0.8], [0.4, 0.7], [0.6, 0.1], [0.9, 0.9]])
    labels = np.array([[1, 2], [1, 1], [1, 0], [2, 0]])
    assert vadn_metrics(scores, labels) == pytest.approx(
        {"precision": 0.75, "recall": 0.75, "F1": 0.75, "WmAP": (3 * 1 + 1 * 0.5) / 4, "attributes per object": 4 / 3}
    )


def test_positive_labels_alone_leave_undefined_what_needs_negatives():
    taxonomy = Taxonomy({"categories": {"object": {"flags": ["red", "tall"]}}})
    result = score(outcomes([[0.9, 0.1, 0.7, 0.3]], [[1, 0, 0, 0]]), taxonomy)["papers"]
    assert [result["VAW"][key] for key in ("mAP", "mA", "F1@15")] == [None] * 3
    assert (result["VADN"]["precision"], result["VADN"]["recall"]) == (0.5, 1)
