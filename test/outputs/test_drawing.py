from itertools import combinations

import cv2
import numpy as np
import pytest
from inputs_support import street

from attr_perception.errors import InputError
from attr_perception.objects import Attribute, ObjectAttributes
from attr_perception.outputs import drawing
from attr_perception.outputs.drawing import annotate
from attr_perception.outputs.video import video_writer


def car(track_id, box, value="red"):
    return ObjectAttributes(track_id, 0, "vehicle", box, {"colour": Attribute(value, 1, 0)})


def test_the_frame_is_left_as_it_was_and_a_bgr_view_draws_the_same():
    rgb, instances = street()
    objects = [car(at + 1, each.box) for at, each in enumerate(instances)]
    picture = annotate(rgb, objects, instances)
    assert np.array_equal(rgb, street()[0]) and not np.array_equal(picture, rgb)
    np.testing.assert_array_equal(annotate(rgb[..., ::-1].copy()[..., ::-1], objects, instances), picture)


def test_no_label_covers_another_or_a_light_in_a_crowd(monkeypatch):
    placed, place = [], drawing._Layout.place
    monkeypatch.setattr(drawing._Layout, "place", lambda *args: placed.append(place(*args)) or placed[-1])
    corners = np.random.default_rng(0).integers(0, (600, 320), (60, 2)).tolist()
    light = ObjectAttributes(99, 0, "traffic_light", (300, 150, 312, 180))
    objects = [car(at + 1, (x, y, x + 40, y + 30)) for at, (x, y) in enumerate(corners)]
    annotate(np.zeros((360, 640, 3), np.uint8), [*objects, light])
    labels = list(filter(None, placed))
    assert len(labels) > 50
    for a, b in combinations([*labels, light.box], 2):
        assert a[2] <= b[0] or b[2] <= a[0] or a[3] <= b[1] or b[3] <= a[1]


@pytest.mark.parametrize("size", [(1, 1), (9, 300), (120, 160)])
def test_odd_boxes_and_text_can_be_drawn(size):
    objects = [car(1, (-50, -50, 1e9, 1e9), "grün 赤" * 50), car(2, (900, 900, 5, 5)), car(0, (np.nan, 0, 0, 0), "")]
    assert annotate(np.zeros((*size, 3), np.uint8), objects, caption="x").shape == (*size, 3)


def test_a_video_keeps_colours_and_follows_a_change_of_size(tmp_path):
    with video_writer(tmp_path / "clip.mp4", 10) as write:
        for size in ((75, 101), (150, 202)):
            write(np.full((*size, 3), (200, 0, 0), np.uint8))
    video = cv2.VideoCapture(str(tmp_path / "clip.mp4"))
    for _ in range(2):
        np.testing.assert_allclose(video.read()[1][30, 30], (0, 0, 200), atol=12)
    with pytest.raises(InputError, match="must end in"), video_writer(tmp_path / "clip.gif", 10):
        pass
