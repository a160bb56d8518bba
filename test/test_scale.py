import numpy as np
import pytest
from pipeline_support import Camera, colour_pipeline

from attr_perception.datasets.records import Record
from attr_perception.errors import InputError
from attr_perception.taxonomy import Taxonomy, street_taxonomy
from attr_perception.training.data.targets import mirror_order, target_vectors

VEHICLE, LIGHT = (street_taxonomy().categories[name] for name in ("vehicle", "traffic_light"))
HEADING = VEHICLE.attributes["heading"]
SCALE = HEADING.number


def taxonomy_with(**keys):
    number = {"range": [0, 2], "step": 1, "tolerance": 0.5, "decimals": 1} | keys.pop("number", {})
    return Taxonomy({"categories": {"car": {"attributes": {"length": {"number": number} | keys}}}})


def target(category, soft_labels=None, **attributes):
    record = Record(None, category.name, (0, 0, 9, 9), None, attributes, soft_labels or {})
    return target_vectors(record, category, category.width)


def test_a_number_is_read_back_from_the_odds_that_teach_it():
    angles = np.random.default_rng(0).uniform(-180, 180, 300)
    numbers, confidences = SCALE.read(np.array([SCALE.spread(angle) for angle in angles]))
    assert np.abs(SCALE.difference(numbers, angles)).max() < 1
    assert confidences.min() > 0.95


def test_of_two_rivals_one_is_read_and_not_their_middle():
    number, confidence = SCALE.read(0.6 * SCALE.spread(175) + 0.4 * SCALE.spread(-5))
    assert (number, confidence) == (pytest.approx(175, abs=1), pytest.approx(0.6, abs=0.02))


@pytest.mark.parametrize(("number", "text"), [(-0.2, "0"), (-179.7, "180"), (187, "-173"), (-135.4, "-135")])
def test_a_heading_is_whole_degrees_from_minus_179_to_180(number, text):
    assert SCALE.text(number) == text


@pytest.mark.parametrize("angle", [0, 37, -90, 172, 180])
def test_mirroring_negates_a_heading(angle):
    mirrored = target(VEHICLE, heading=(str(angle),))[:, mirror_order(VEHICLE, VEHICLE.width)]
    np.testing.assert_allclose(mirrored, target(VEHICLE, heading=(str(-angle),)), atol=1e-6)


def test_mirroring_swaps_the_left_and_right_arrows():
    mirrored = target(LIGHT, arrow_left=("green",), arrow_right=("none",))[:, mirror_order(LIGHT, LIGHT.width)]
    np.testing.assert_array_equal(mirrored, target(LIGHT, arrow_left=("none",), arrow_right=("green",)))


def test_facing_implies_a_stretch_of_headings_and_any_label_opens_the_gate():
    for found in (target(VEHICLE, facing=("front",)), target(VEHICLE, {"facing": {"front": 0.9, "back": 0.1}})):
        assert SCALE.marks[found[0, HEADING.outputs] > 0].tolist() == [-165, -150, -135, 135, 150, 165, 180]
        assert found[0, VEHICLE.attributes["readable"].outputs].tolist() == [1, 0]
    assert not target(VEHICLE).any()


@pytest.mark.parametrize("refresh_s", [0, 0.5])
def test_the_pipeline_publishes_a_number_as_text_and_unknown_between_rivals(refresh_s):
    camera = Camera(colour_pipeline(taxonomy=taxonomy_with(refresh_s=refresh_s)))
    camera.pipeline.backend.tamper = lambda logits: logits[:, :3]
    for _ in range(3):
        results = camera.show(("car", (9, 9, 49, 49), "blue"), ("car", (99, 9, 139, 49), (220, 30, 220)))
    assert [result.attributes["length"].value for result in results] == ["2.0", "unknown"]


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"number": {"step": 0.3}}, "whole steps"),
        ({"number": {"step": 1e-9}}, "whole steps"),
        ({"number": {"tolerance": 0.1}}, "half a step"),
        ({"number": {"mirror_negates": True}}, "0 in its middle"),
        ({"number": {"implied_by": {"size": {}}}}, "implied_by"),
        ({"values": ["a", "b"]}, "a number takes no values"),
    ],
)
def test_a_faulty_scale_is_refused_by_name(keys, cause):
    with pytest.raises(InputError, match=f"car.length.*{cause}"):
        taxonomy_with(**keys)
