import numpy as np
import pytest
from pipeline_support import COLOURS, Camera, colour_pipeline, values

from attr_perception.errors import InputError
from attr_perception.pipeline import Instance
from attr_perception.taxonomy import Taxonomy

BOX = (20, 20, 80, 60)


def track_ids(camera, *instances):
    return [each.track_id for each in camera.send(camera.picture(("car", BOX, "red"))[0], instances)]


def test_a_weak_detection_continues_a_track_but_starts_none():
    camera = Camera(colour_pipeline())
    ids = [track_ids(camera, Instance("car", BOX, score=score)) for score in (0.3, 0.8, 0.3)]
    assert ids == [[0], [1], [1]]
    assert track_ids(Camera(colour_pipeline(min_score=0.2)), Instance("car", BOX, score=0.3)) == [1]


def test_one_box_under_two_labels_is_one_object_with_the_surer_label():
    camera = Camera(colour_pipeline())
    for bus, car in ((0.7, 0.95), (0.95, 0.7)):
        rgb = camera.picture(("car", BOX, "red"))[0]
        results = camera.send(rgb, [Instance("bus", (21, 20, 82, 61), score=bus), Instance("car", BOX, score=car)])
        assert [(each.track_id, values(each).get("form")) for each in results] == (
            [(1, "bus"), (0, None)] if bus > car else [(0, None), (1, "sedan")]
        )


def test_boxes_that_coincide_stay_apart_if_their_masks_or_categories_do():
    half = np.tri(40, 60, 10, bool)
    pair = Instance("car", BOX, half, score=0.99), Instance("truck", BOX, ~half, score=0.95)
    assert track_ids(Camera(colour_pipeline()), *pair, Instance("person", BOX, score=0.6)) == [1, 2, 3]


@pytest.mark.parametrize("score", [-0.1, 87, float("nan"), "high"])
def test_a_score_that_is_no_probability_is_refused(score):
    with pytest.raises(InputError, match="object 0"):
        track_ids(Camera(colour_pipeline()), Instance("car", BOX, score=score))


_FACING = {"attributes": {"facing": {"values": COLOURS, "mirror": {"red": "green"}}}}
RIDING = Taxonomy({"categories": {"bicycle": _FACING, "person": _FACING | {"rides": "bicycle"}}})
BICYCLE, SEATED, BESIDE, GREY = (100, 100, 180, 160), (125, 50, 155, 125), (185, 60, 215, 160), (200, 200, 200)


@pytest.mark.parametrize(
    ("box", "paint", "expected"),
    [(SEATED, GREY, ["red", "red"]), (SEATED, "green", ["unknown", "unknown"]), (BESIDE, "green", ["red", "green"])],
)
def test_a_rider_and_their_bicycle_face_one_way_or_neither_is_known(box, paint, expected):
    results = Camera(colour_pipeline(taxonomy=RIDING)).show(("bicycle", BICYCLE, "red"), ("person", box, paint))
    assert [values(each)["facing"] for each in results] == expected


def test_cameras_lend_each_other_what_they_leave_of_one_budget():
    quiet, busy = map(Camera, colour_pipeline(objects_per_frame=8).for_cameras(2))
    crowd = [("car", (16 * at, 20, 16 * at + 12, 32), "red") for at in range(19)]
    reads = []
    for camera, things in ((busy, crowd), (quiet, []), (busy, crowd), (quiet, crowd)):
        camera.show(*things)
        reads.append(camera.pipeline.statistics.read)
    assert reads == [4, 0, 8, 4] and quiet.pipeline.loaded_model is busy.pipeline.loaded_model
