from itertools import permutations

import numpy as np
import pytest

from attr_perception.datasets.kitti import kitti_attributes
from attr_perception.errors import InputError
from attr_perception.evaluation.scoring import Confusion, Identity, Reliability
from attr_perception.evaluation.video import VideoScores
from attr_perception.objects import Attribute, ObjectAttributes, Result
from attr_perception.taxonomy import street_taxonomy

OUTCOMES = [(("a",), "a")] * 15 + [(("a",), "unknown")] * 5 + [(("b", "a"), "b")] * 15 + [(("c",), "a")] * 14


def test_balanced_accuracy_averages_the_labels_with_enough_examples():
    confusion = Confusion(False, OUTCOMES)
    assert confusion.balanced_accuracy() == (0.75 + 1) / 2
    assert (confusion.accuracy(), confusion.precision()) == (30 / 49, 30 / 44)


def test_facing_leaves_out_objects_on_a_boundary():
    assert Confusion(True, OUTCOMES).balanced_accuracy() == 0.75


def test_nothing_measured_is_no_score():
    assert Confusion(False).balanced_accuracy() is Reliability().error() is Identity().accuracy() is None


def test_calibration_error_weighs_each_bin_by_its_size():
    assert Reliability([1, 1, 1, 0.55], [True, True, False, True]).error() == pytest.approx((1 + 0.45) / 4)


def test_a_switch_is_any_change_of_an_objects_track():
    identity = Identity()
    for track in (1, 1, None, 1, 2, 1):
        identity.add("car", track)
    assert (identity.switches, identity.accuracy()) == (2, 4 / 6)


@pytest.mark.parametrize("seed", range(20))
def test_identity_accuracy_is_that_of_the_best_one_to_one_matching(seed):
    masks, identity = np.random.default_rng(seed).integers(0, (4, 1 + seed % 4), (12, 2)).tolist(), Identity()
    for true_id, track in masks:
        identity.add(true_id, track)
    best = max(sum(tracks[true_id] == track for true_id, track in masks) for tracks in permutations(range(4)))
    assert identity.accuracy() == best / 12


def test_a_heading_is_scored_and_flips_by_its_distance_round_the_circle():
    def result(frame, heading):
        attributes = {"heading": Attribute(heading, 0.9, 0)}
        return Result(frame, [ObjectAttributes(1, 1, "vehicle", (0, 0, 9, 9), attributes)], 0)

    scores = VideoScores(True, street_taxonomy())
    published = ["178", "-176", "unknown", "-170", "-10"]
    mistakes = [
        each for frame, text in enumerate(published) for each in scores.add(result(frame, text), result(frame, "-179"))
    ]
    summary = scores.summary()
    found = summary["truth"]["attributes"]["vehicle.heading"]
    assert (found["accuracy"], found["precision"], found["median_error"]) == (3 / 5, 3 / 4, (3 + 9) / 2)
    assert [(each.truth, each.value) for each in mistakes] == [("-179", "-10")]
    assert summary["flips_per_track"] == 1
    with pytest.raises(InputError, match="'north', which is no number"):
        scores.add(result(9, "0"), result(9, "north"))


@pytest.mark.parametrize(("alpha", "heading"), [(0, "-90"), (90, "180"), (180, "90"), (-90, "0"), (-45, "-45")])
def test_kittis_observation_angle_gives_the_heading(alpha, heading):
    assert kitti_attributes("Car", 0, np.radians(alpha))["heading"] == (heading,)
