import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pipeline_support import Camera, colour_pipeline

from attr_perception.benchmark import identities
from attr_perception.benchmark.matching import fit_weights
from attr_perception.objects import Instance
from attr_perception.tracking.matching import WEIGHTS
from attr_perception.tracking.tracker import MAX_LOST_S, MAX_LOST_TRACKS, Tracker


@pytest.fixture
def tracker():
    return Tracker(1080, 1920)


def update(tracker, stamp, boxes, masks=None, categories=None):
    instances = [Instance("", tuple(map(float, box)), masks and masks[at]) for at, box in enumerate(boxes)]
    return tracker.update(instances, categories or ["car"] * len(boxes), stamp)[0]


def at(x, y, width=120, height=80):
    return x, y, x + width, y + height


@pytest.mark.parametrize("rate_hz", [5, 10, 20, 30, 60])
def test_cars_that_cross_keep_their_ids_at_any_rate(tracker, rate_hz):
    for frame in range(2 * rate_hz):
        seconds = frame / rate_hz
        assert update(tracker, seconds, [at(600 + 250 * seconds, 500), at(1100 - 250 * seconds, 505)]) == [1, 2]


def test_a_car_keeps_its_id_behind_another_for_half_a_second(tracker):
    for frame in range(40):
        is_hidden = 20 <= frame < 30
        assert update(tracker, frame / 20, [] if is_hidden else [at(500 + 15 * frame, 500)]) == [1] * (not is_hidden)


def test_stamps_with_gaps_do_not_break_a_track(tracker):
    for frame in (0, 1, 2, 3, 8, 9, 11, 19, 20, 26):
        assert update(tracker, 1.7e9 + frame / 20, [at(500 + 25 * frame, 500)]) == [1]


@pytest.mark.parametrize("rate_hz", [10, 30])
def test_tiny_lights_keep_their_ids_while_the_camera_turns_and_shakes(tracker, rate_hz):
    random = np.random.default_rng(0)
    for frame in range(2 * rate_hz):
        x, y = 300 * frame / rate_hz, (25 if frame % 7 == 6 else 0) + random.normal()
        lights = [np.array(at(left + x, 300 + y, 8, 18)) + random.normal(0, 0.4, 4) for left in (400, 480, 700)]
        assert update(tracker, frame / rate_hz, lights) == [1, 2, 3]


def test_masks_tell_apart_objects_whose_boxes_coincide(tracker):
    below = np.tri(80, 120, 20, dtype=bool)
    assert update(tracker, 0, [at(500, 500)] * 2, [below, ~below]) == [1, 2]
    assert update(tracker, 0.05, [at(500, 500)] * 2, [~below, below]) == [2, 1]


@pytest.mark.parametrize("newcomer", [at(900, 500), at(650, 500), at(500, 620)])
def test_an_object_elsewhere_does_not_take_over_a_track_that_ended(tracker, newcomer):
    for frame in range(10):
        update(tracker, frame / 20, [at(500, 500)])
    assert update(tracker, 0.5, [newcomer]) == [2]


def test_a_track_that_is_not_seen_ends(tracker):
    update(tracker, 0, [at(500, 500)])
    assert update(tracker, MAX_LOST_S + 0.1, [at(500, 500)]) == tracker.ids == [2]


def test_churning_objects_do_not_pile_up():
    camera = Camera(colour_pipeline(use_segmenter_track_ids=True, objects_per_frame=1))
    rgb, _ = camera.picture()
    for frame in range(30):
        camera.send(rgb, [Instance("car", at(n, n, 20, 20), segmenter_track_id=f"{frame}/{n}") for n in range(100)])
    assert len(camera.pipeline._camera.states) == len(camera.pipeline.tracks) <= MAX_LOST_TRACKS + 200
    assert len(camera.pipeline._camera.tracker._groups) == len(camera.pipeline.tracks)


def test_a_heap_of_equal_boxes_gets_distinct_ids(tracker):
    for frame in range(2):
        assert len(set(update(tracker, frame / 20, [at(500, 500)] * 400))) == 400


@pytest.mark.parametrize(("follows_segmenter", "expected"), [(False, [1, 2, 3]), (True, [2, 1, 3])])
def test_the_segmenters_ids_count_only_on_request_and_per_category(follows_segmenter, expected):
    camera = Camera(colour_pipeline(use_segmenter_track_ids=follows_segmenter))
    rgb, _ = camera.picture()
    places = [("car", at(0, 0, 30, 30)), ("car", at(250, 200, 30, 30)), ("person", at(100, 100, 30, 30))]
    for names in ("121", "211"):
        instances = [Instance(*place, None, int(name), name) for place, name in zip(places, names, strict=True)]
        results = camera.send(rgb, instances)
    assert [each.track_id for each in results] == expected


OBJECTS = st.tuples(st.integers(0, 1500), st.integers(0, 700), st.integers(1, 400), st.integers(1, 380), st.booleans())


@settings(max_examples=100, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.sampled_from([0, 1e-6, 0.05, 0.5, 1.9, 1e6]), st.lists(OBJECTS, max_size=6)), max_size=10))
def test_ids_are_unique_keep_their_category_and_never_come_back(frames):
    tracker, stamp, category_of = Tracker(1080, 1920), 0, {}
    for wait, objects in frames:
        stamp += wait
        alive, categories = set(tracker.ids), [int(each[4]) for each in objects]
        with np.errstate(all="raise", under="ignore"):
            ids = update(tracker, stamp, [at(*each[:4]) for each in objects], categories=categories)
        assert len(set(ids)) == len(objects)
        for track_id, category in zip(ids, categories, strict=True):
            assert track_id in alive or track_id > max(set(category_of) - set(ids), default=0)
            assert category_of.setdefault(track_id, category) == category


def test_real_masks_that_it_was_not_tuned_on_keep_their_identities(data):
    sequences = [identities.load_sequence(data / "native/kitti_mots", name) for name in ("0000", "0003", "0005")]
    score = identities.score(identities.ours, sequences)
    assert score.accuracy >= 0.95 and score.switches <= 8


def test_a_track_has_a_box_at_any_stamp_a_velocity_and_a_short_history(tracker):
    for frame in range(40):
        update(tracker, frame / 20, [at(900, 300 + 5 * frame)])
    update(tracker, 2.05, [])
    track = tracker.tracks()[1]
    assert (track.category, [stamp for stamp, _ in track.history]) == ("car", [frame / 20 for frame in range(24, 40)])
    assert track.velocity == pytest.approx((0, 100, 0, 100), abs=3)
    for stamp in (1.5, 1.525, 2.0, 2.3):
        assert track.box_at(stamp) == pytest.approx(at(900, 300 + 100 * stamp), abs=2)


def test_the_matching_weights_are_those_that_their_script_fits(data):
    drives = [identities.load_sequence(data / "native/kitti_mots", name) for name in identities.TUNED_ON]
    assert fit_weights(drives) == pytest.approx(WEIGHTS, abs=0.011)
