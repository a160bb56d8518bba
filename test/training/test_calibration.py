from types import SimpleNamespace

import numpy as np
import pytest

from attr_perception.model.heads import Calibration, Head
from attr_perception.taxonomy import Taxonomy
from attr_perception.training.export.calibration import Guesses, Predictions, calibrate, least_threshold
from attr_perception.training.inheritance import Inheritance

TAXONOMY = Taxonomy({"categories": {"disc": {"attributes": {"dot": {"values": ["left", "right"], "precision": 0.99}}}}})
SPEC = TAXONOMY.categories["disc"].attributes["dot"]
COUNTS = np.full((1, 2), 50.0)


def readings(objects, views=1, wrong=0):
    labels = np.eye(2, dtype=np.float32)[np.arange(objects).repeat(views) % 2]
    logits = 6 * np.concatenate([1 - labels[:wrong], labels[wrong:]])
    target = np.stack([labels, 0 * labels], 1)
    return Predictions(logits, np.zeros(len(labels), np.int32), target, np.arange(objects).repeat(views).astype(str))


def calibrated(*sets, parent=None):
    inheritance = parent and Inheritance(
        SimpleNamespace(heads={"disc": {"dot": Head(SPEC, parent)}}), TAXONOMY, COUNTS, True
    )
    return calibrate(TAXONOMY.categories.values(), COUNTS, sets, inheritance=inheritance)["disc"]["dot"]


@pytest.mark.parametrize(
    ("objects", "views", "threshold"), [(10, 2, 0.99), (10, 90, 0.99), (298, 1, 0.99), (299, 1, 0.6)]
)
def test_99_per_cent_takes_299_distinct_objects(objects, views, threshold):
    found = calibrated(readings(objects, views))
    assert set(found.thresholds.values()) == {threshold}
    assert threshold == 0.6 or found.temperature >= 1


def test_a_small_hard_dataset_is_not_carried_by_a_large_easy_one():
    assert set(calibrated(readings(5000), readings(30, wrong=3)).thresholds.values()) == {1}


def test_a_parents_calibration_gives_way_only_to_enough_data():
    parent = Calibration(2.0, {"left": 0.8, "right": 0.9}, {"left": 0.1})
    assert calibrated(parent=parent) == calibrated(readings(60), parent=parent) == parent
    assert set(calibrated(readings(400), parent=parent).thresholds.values()) == {0.6}
    assert min(calibrated(readings(60, wrong=9), parent=parent).thresholds.values()) == 1


def test_a_model_that_falls_short_is_seldom_certified():
    rng, identity = np.random.default_rng(0), np.arange(100).astype(str)
    trials = [Guesses(np.full(100, 0.9), rng.random(100) < 0.89, identity) for _ in range(100)]
    assert sum(least_threshold([each], 0.9, certified=True) < 1 for each in trials) <= 5
