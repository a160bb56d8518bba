import copy

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pipeline_support import TAXONOMY, Camera, colour_pipeline, crowd, values

from attr_perception.objects import UNKNOWN
from attr_perception.pipeline.scheduling import Budget
from attr_perception.pipeline.settings import Settings
from attr_perception.taxonomy import Taxonomy

CAR = ("car", (40, 40, 100, 90), "red")


def was_read(camera, result):
    return any(each.confidence > 0 and each.stamp == camera.stamp for each in result.attributes.values())


def test_a_result_is_reused_with_its_own_stamp_and_refreshed_in_time():
    camera = Camera(colour_pipeline())
    ages = []
    for _ in range(100):
        (car,) = camera.show(CAR)
        ages.append(camera.stamp - car.attributes["colour"].stamp)
    assert 0.2 < max(ages) <= 0.5 + 1e-6
    assert len(camera.pipeline.backend.batches) <= 15


def test_without_reuse_every_object_is_read_in_every_frame():
    camera = Camera(colour_pipeline(reuse=False))
    for _ in range(3):
        assert all(was_read(camera, car) for car in camera.show(*crowd(30)))


def test_an_object_that_has_grown_is_read_before_its_time():
    camera = Camera(colour_pipeline())
    for up in range(0, 15, 2):
        camera.show(("car", (90 - up, 90 - up, 140 + up, 140 + up), "red"))
    assert len(camera.pipeline.backend.batches) == 2


def test_newcomers_go_before_those_who_are_due_and_the_larger_first():
    camera = Camera(colour_pipeline(objects_per_frame=2), rate_hz=1.6)
    for _ in range(3):
        camera.show(*crowd(4))
    results = camera.show(*crowd(4), ("car", (200, 200, 215, 215), "red"), ("car", (100, 100, 180, 160), "blue"))
    assert [was_read(camera, car) for car in results[4:]] == [False, True]
    assert sum(was_read(camera, car) for car in results[:4]) == 1


def test_a_result_past_its_age_is_unknown_while_slower_attributes_stay():
    camera = Camera(colour_pipeline(objects_per_frame=1), rate_hz=2)
    for _ in range(10):
        first = camera.show(*crowd(12))[0]
    assert values(first)["colour"] == UNKNOWN and values(first)["form"] != UNKNOWN
    assert camera.pipeline.statistics.stale == 7


def test_asking_for_the_best_guess_overrides_the_budget():
    camera = Camera(colour_pipeline(min_confidence=0, objects_per_frame=1), rate_hz=2)
    for _ in range(8):
        assert all(UNKNOWN not in values(car).values() for car in camera.show(*crowd(30)))


def test_a_crowd_is_refreshed_evenly_and_not_in_bursts():
    camera = Camera(colour_pipeline(objects_per_frame=20))
    for _ in range(60):
        camera.show(*crowd(50))
    assert max(camera.pipeline.backend.batches[20:]) <= 12


def test_200_objects_stay_within_their_age_under_the_default_budget():
    budget = Budget(Settings(), crop_pixels=96**2, on_gpu=False).objects
    camera = Camera(colour_pipeline(objects_per_frame=budget))
    for frame in range(70):
        camera.show(*crowd(180), *crowd(20, "traffic_light", first=180))
        assert frame < 25 or not camera.pipeline.statistics.stale


@settings(max_examples=25, deadline=None, derandomize=True)
@given(budget=st.integers(1, 8), cars=st.integers(0, 12), lights=st.integers(0, 10), churn=st.integers(0, 10))
def test_lights_are_always_read_the_budget_holds_and_nobody_starves(budget, cars, lights, churn):
    camera = Camera(colour_pipeline(objects_per_frame=budget, use_segmenter_track_ids=True))
    waits = [0] * cars
    for frame in range(45):
        passing = crowd(churn, "person", first=60)
        rgb, instances = camera.picture(*crowd(cars), *crowd(lights, "traffic_light", first=20), *passing)
        for newcomer in instances[cars + lights :]:
            newcomer.segmenter_track_id = f"{frame} {newcomer.box}"
        results = camera.send(rgb, instances)
        statistics = camera.pipeline.statistics
        assert all(was_read(camera, light) for light in results[cars : cars + lights])
        assert statistics.read - lights <= budget
        assert statistics.read + statistics.reused + statistics.stale == len(results)
        waits = [0 if was_read(camera, car) else wait + 1 for wait, car in zip(waits, results, strict=False)]
        assert max(waits, default=0) <= 11 + cars


@pytest.mark.parametrize(
    ("rate_hz", "crop_size", "expected"), [(20, 96, 20), (10, 96, 40), (20, 224, 4), (240, 512, 1)]
)
def test_the_budget_follows_the_rate_and_the_model(rate_hz, crop_size, expected):
    assert Budget(Settings(rate_hz=rate_hz), crop_size**2, on_gpu=False).objects == expected


def test_the_budget_ignores_a_hiccup_shrinks_under_overload_and_recovers():
    budget = Budget(Settings(), crop_pixels=96**2, on_gpu=False)
    for seconds in (0.2, 0.2, 0.045, 0.2):
        budget.record(seconds, inferred=20)
    assert budget.objects == 20
    for _ in range(20):
        budget.record(0.005 * budget.objects, budget.objects)
    assert 5 <= budget.objects <= 10
    for _ in range(20):
        budget.record(0.01, budget.objects)
    assert budget.objects == 20


@pytest.mark.parametrize("keywords", [{"adapt_to_load": False}, {"objects_per_frame": 20}])
def test_a_fixed_budget_ignores_the_clock(keywords):
    budget = Budget(Settings(**keywords), crop_pixels=96**2, on_gpu=False)
    for _ in range(10):
        budget.record(1.0, inferred=20)
    assert budget.objects == 20


def test_time_outside_the_pipeline_counts_as_load():
    budget = Budget(Settings(), 96, on_gpu=False)
    for outside_s, shrinks in ((0, False), (0.03, True)):
        budget.outside_s = outside_s
        for _ in range(3):
            budget.record(0.03, 20)
        assert (budget.objects < 20) == shrinks


def test_a_fast_attribute_on_vehicles_stays_within_the_budget_and_is_never_old():
    document = copy.deepcopy(TAXONOMY.document)
    document["categories"]["vehicle"]["attributes"]["form"]["refresh_s"] = 0
    camera, seen = Camera(colour_pipeline(taxonomy=Taxonomy(document))), set()
    for _ in range(30):
        results = camera.show(*crowd(200))
        answered = [each for each in results if values(each)["form"] != UNKNOWN]
        assert camera.pipeline.statistics.read == len(answered) == 8
        assert {each.attributes["form"].stamp for each in answered} == {camera.stamp}
        seen |= {each.track_id for each in answered}
    assert len(seen) == 200 and all(values(each)["colour"] != UNKNOWN for each in results)


@pytest.mark.parametrize(("object_ms", "expected"), [(0.49, 71), (3, 11), (100, 4)])
def test_the_budget_settles_at_what_the_machine_has_time_for_despite_hiccups(object_ms, expected):
    adapting, fixed = (Budget(Settings(adapt_to_load=each), 96**2, on_gpu=False) for each in (True, False))
    for frame in range(100):
        for budget in (adapting, fixed):
            budget.time_objects(5 * object_ms / 1000 * (10 if frame % 4 == 0 else 1), 5)
            budget.record(0.01, 5)
    assert (adapting.objects, fixed.objects) == (expected, 20)


def test_an_object_that_changes_shape_in_every_frame_is_not_read_in_every_frame():
    camera = Camera(colour_pipeline())
    for frame in range(40):
        camera.show(("car", (40, 40, 100 + 40 * (frame % 2), 90), "red"))
    assert 4 < len(camera.pipeline.backend.batches) <= 10
