import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from pipeline_support import COLOURS, Camera, colour_pipeline, values

from attr_perception.objects import UNKNOWN, Instance
from attr_perception.pipeline.estimators import Observation, Sight, estimators_for
from attr_perception.pipeline.track_state import Estimates
from attr_perception.pipeline.views import quality, views_of
from attr_perception.tracking.silhouettes import boxes_of, silhouettes_of

BOX = (40, 40, 100, 90)
HEADS = colour_pipeline().model.heads


def estimates_of(category, min_confidence=0):
    return Estimates(estimators_for(HEADS[category], min_confidence))


def reading(category, *probabilities):
    return dict.fromkeys(HEADS[category], np.float32(probabilities))


def quality_of(instance):
    rgb = np.zeros((240, 320, 3), np.uint8)
    return quality(rgb, instance, *views_of(rgb, boxes_of([instance]), silhouettes_of([instance])))


def test_a_clear_near_look_outweighs_distant_hidden_ones():
    near, hidden = Instance("car", (40, 40, 200, 140)), Instance("car", (40, 40, 64, 56), np.tri(16, 24, dtype=bool))
    estimates = estimates_of("vehicle")
    estimates.observe(Observation(reading("vehicle", 0.9, 0.05, 0.05), Sight(10), 0, quality_of(near)))
    for stamp in (0.5, 1, 1.5):
        estimates.observe(Observation(reading("vehicle", 0.05, 0.9, 0.05), Sight(10), stamp, quality_of(hidden)))
    assert estimates.attributes("car", 1.5)["form"].value == "sedan"


def test_a_quick_attribute_follows_a_change_sooner_than_a_slow_one():
    estimates = estimates_of("vehicle")
    for step in range(11):
        estimates.observe(
            Observation(reading("vehicle", *((1, 0, 0) if step < 10 else (0, 1, 0))), Sight(10), step / 2, 1)
        )
    attributes = estimates.attributes("car", 5)
    assert (attributes["colour"].value, attributes["form"].value) == ("green", "sedan")


def test_a_vague_look_does_not_make_a_clear_one_unknown():
    estimates = estimates_of("vehicle", min_confidence=0.9)
    estimates.observe(Observation(reading("vehicle", 0.99, 0.005, 0.005), Sight(10), 0, 1))
    estimates.observe(Observation(reading("vehicle", 0.6, 0.2, 0.2), Sight(10), 0.1, 1))
    assert estimates.attributes("car", 0.1)["form"].value == "sedan"


def test_readings_that_waver_do_not_flip_the_value():
    estimates, seen = estimates_of("vehicle"), set()
    for step in range(20):
        estimates.observe(
            Observation(reading("vehicle", *((0.45, 0.55, 0) if step % 2 else (0.6, 0.4, 0))), Sight(10), step / 2, 1)
        )
        seen.add(estimates.attributes("car", step / 2)["colour"].value)
    assert seen == {"red"}


def test_a_new_label_takes_effect_at_once_and_keeps_the_track():
    camera = Camera(colour_pipeline())
    results = [camera.show((label, BOX, "green"))[0] for label in ("car", "truck", "bus", "car")]
    assert [values(each)["form"] for each in results] == ["van", "van", "bus", "van"]
    assert {each.track_id for each in results} == {1}


def test_another_category_starts_a_track_of_its_own():
    camera = Camera(colour_pipeline())
    (car,), (person,) = camera.show(("car", BOX, (130, 90, 60))), camera.show(("person", BOX, (90, 130, 60)))
    assert person.track_id != car.track_id and values(person) == {"colour": "green"}


def test_another_object_in_the_same_place_does_not_get_the_old_attributes():
    camera = Camera(colour_pipeline())
    for _ in range(43):
        camera.show(("car", BOX, "red"))
    assert values(camera.show(("car", BOX, "blue"))[0]) == {"colour": "blue", "form": "bus"}


def test_a_track_found_again_after_a_long_gap_is_read_afresh():
    camera = Camera(colour_pipeline())
    for frame in range(40):
        camera.show(*[("car", BOX, (125, 95, 60))] * (frame < 28))
    (car,) = camera.show(("car", BOX, (95, 125, 60)))
    assert (car.track_id, values(car)) == (1, {"colour": "green", "form": "van"})


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from(COLOURS), min_size=1, max_size=12))
def test_a_light_shows_its_own_frame_whatever_came_before(states):
    camera = Camera(colour_pipeline())
    for state in states:
        # So faint that nothing but the network notices the change.
        paint = tuple(125 if colour == state else 85 for colour in COLOURS)
        (light,) = camera.show(("traffic_light", BOX, paint))
        assert (light.attributes["state"].value, light.attributes["state"].stamp) == (state, camera.stamp)


STEPS = st.tuples(
    st.floats(0.001, 3),
    st.none() | st.tuples(*[st.floats(1e-6, 1)] * 3),
    st.floats(1e-3, 1),
    st.sampled_from([0, 0.5, 1]),
)


@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.lists(STEPS, max_size=15), st.sampled_from([-1, 0, 0.5]))
def test_what_is_published_is_within_its_age_and_no_surer_than_a_reading(steps, min_confidence):
    estimates, stamp, surest, stamps = estimates_of("vehicle", min_confidence), 0, 0, set()
    for wait, odds, view_quality, legibility in steps:
        stamp += wait
        if odds:
            estimates.observe(
                Observation(
                    reading("vehicle", *np.divide(odds, sum(odds))), Sight(5 + 5 * legibility), stamp, view_quality
                )
            )
            surest = max(surest, max(odds) / sum(odds) * (legibility > 0))
            stamps.add(stamp)
        for name, attribute in estimates.attributes("vehicle", stamp).items():
            assert 0 <= attribute.confidence <= min(surest + 1e-5, 1)
            if attribute.value != UNKNOWN:
                assert attribute.stamp in stamps and stamp - attribute.stamp <= HEADS["vehicle"][name].spec.max_age_s
                assert attribute.confidence >= (0.7 if min_confidence == -1 else min_confidence)
