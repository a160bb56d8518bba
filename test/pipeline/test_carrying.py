from dataclasses import replace
from itertools import chain
from unittest import mock

import numpy as np
import pytest
from pipeline_support import colour_pipeline, values
from vehicle_support import road, signals

from attr_perception.pipeline import Pipeline
from attr_perception.pipeline.api import Turn

RED, BLUE = (170, 0, 0), (0, 0, 170)


@pytest.fixture(scope="module")
def model():
    return Pipeline().loaded_model


def swerving(number):
    return road([(20 + 3 * number + number**2 // 4, 30, RED), (380 - 5 * number, 120 + number % 3 * 2, BLUE)])


@pytest.mark.parametrize("late", [0, 3, 5])
def test_objects_keep_their_place_id_and_attributes_between_masks(late):
    pipeline, answered = colour_pipeline(output="camera"), 0
    for number in range(24):
        rgb, instances = swerving(number)
        if late == 0 and number % 4 == 0:
            pipeline.process(rgb, instances, number / 20)
            continue
        if late and number >= late and (number - late) % 4 == 0:
            pipeline.correct(*swerving(number - late), (number - late) / 20)
        results = pipeline.carry(rgb, number / 20)
        assert (results is None) == (number < late)
        if results is not None and number > late:
            answered += 1
            assert [(each.track_id, each.instance_id, values(each)["colour"]) for each in results] == [
                (1, -1, "red"),
                (2, -1, "blue"),
            ]
            assert np.allclose([each.box for each in results], [each.box for each in instances], atol=2.5)
    assert answered >= 18


def test_a_late_mask_brings_new_objects_up_to_the_newest_frame_and_ends_those_it_lacks():
    pipeline = colour_pipeline(output="camera")
    rgb, instances = swerving(0)
    pipeline.process(rgb, instances[:1], 0)
    for number in range(1, 6):
        assert len(pipeline.carry(swerving(number)[0], number / 20)) == 1
    rgb, instances = swerving(2)
    pipeline.correct(rgb, instances[1:], 2 / 20)
    rgb, instances = swerving(6)
    (result,) = pipeline.carry(rgb, 6 / 20)
    assert result.track_id == 2 and np.allclose(result.box, instances[1].box, atol=2)
    assert result.attributes["colour"].stamp == 2 / 20


def test_a_late_mask_corrects_a_followed_box_without_following_it_again():
    pipeline = colour_pipeline(output="camera")
    rgb, instances = swerving(0)
    pipeline.process(rgb, [replace(each, box=tuple(np.add(each.box, (4, 0, 4, 0)))) for each in instances], 0)
    for number in range(1, 6):
        pipeline.carry(swerving(number)[0], number / 20)
    with mock.patch("cv2.calcOpticalFlowPyrLK", side_effect=AssertionError):
        pipeline.correct(*swerving(2), 2 / 20)
    rgb, instances = swerving(6)
    assert np.allclose([each.box for each in pipeline.carry(rgb, 6 / 20)], [each.box for each in instances], atol=1.5)


def queue(number):
    return road([(20 + 70 * place + number, 30 + 80 * (place % 2), RED) for place in range(5)])


def waiting_late_mask():
    """Of a camera whose own share is two objects, and to which the others have left theirs."""
    pipeline, *others = colour_pipeline(output="camera", objects_per_frame=6).for_cameras(3)
    for each in (pipeline, *others):
        each.process(queue(0)[0], [], 0)
    pipeline.carry(queue(2)[0], 2 / 20)
    return pipeline, pipeline.loaded_model.in_steps([pipeline.work(Turn.CORRECT, *queue(1), 1 / 20)])


def test_images_are_answered_between_the_steps_of_a_late_mask():
    pipeline, steps = waiting_late_mask()
    known = []
    for number, _ in enumerate(chain(steps, [None]), 3):
        colours = [values(each)["colour"] for each in pipeline.carry(queue(number)[0], number / 20)]
        assert len(colours) == 5
        known.append(colours.count("red"))
    assert known == [0, 2, 4, 5]


def test_a_late_mask_that_waits_gives_way_to_a_newer_one():
    pipeline, steps = waiting_late_mask()
    next(steps)
    pipeline.process(*queue(3), 3 / 20)
    assert not list(steps)
    assert {each.attributes["colour"].stamp for each in pipeline.carry(queue(4)[0], 4 / 20)} <= {3 / 20, 4 / 20}


@pytest.mark.parametrize(("threshold", "waits"), [(0.7, {0.6}), (1.1, {0.4})])
def test_what_is_unknown_is_read_at_the_mask_nearest_to_its_time(threshold, waits):
    pipeline = colour_pipeline(output="camera", thresholds={"red": threshold}, frozen_after_s=0)
    rgb, instances = road([(20, 30, RED)])
    read_at = set()
    for number in range(12):
        pipeline.correct(rgb, instances, number / 5)
        read_at.add(pipeline.carry(rgb, number / 5 + 0.1)[0].attributes["colour"].stamp)
    assert set(np.diff(sorted(read_at))[1:].round(3)) == waits


def test_nothing_is_carried_too_long_backwards_or_to_another_size():
    pipeline, (rgb, instances) = colour_pipeline(output="camera", max_carry_s=0.5), swerving(0)
    assert pipeline.carry(rgb, 0) is None
    pipeline.process(rgb, instances, 1)
    assert pipeline.carry(rgb[:100], 1.1) is None
    assert len(pipeline.carry(rgb, 1.5)) == 2
    assert [pipeline.carry(rgb, stamp) for stamp in (1.5, 1.2, 0.9, 1.51)] == [None] * 4


def test_an_object_whose_place_is_lost_is_dropped():
    pipeline = colour_pipeline(output="camera")
    pipeline.process(*swerving(0), 0)
    blank = np.full((240, 480, 3), 100, np.uint8)
    assert [len(pipeline.carry(blank, number / 10)) for number in range(1, 7)] == [2, 2, 2, 0, 0, 0]


def test_carrying_needs_no_setting_and_keeps_nothing_of_the_callers_buffer():
    pipeline, buffer = colour_pipeline(), np.empty((240, 480, 3), np.uint8)
    for number in range(12):
        buffer[:], instances = swerving(number)
        results = (
            pipeline.carry(buffer, number / 20) if number % 4 else pipeline.process(buffer, instances, number / 20)
        )
    assert np.allclose([each.box for each in results], [each.box for each in instances], atol=2)


def states(results):
    return [each.attributes["state"].value for each in results]


@pytest.mark.parametrize("night", [False, True])
def test_a_lights_change_is_published_for_the_image_that_shows_it(model, night):
    pipeline = Pipeline(model=model, output="camera")
    pipeline.process(*signals(["green"], 100, night=night), 0)
    shown = ["green", "green", "red", "red"]
    pictures = [signals([state], 100 + at, night=night, seed=at)[0] for at, state in enumerate(shown, 1)]
    assert [states(pipeline.carry(rgb, at / 20))[0] for at, rgb in enumerate(pictures, 1)] == shown


def test_a_late_mask_never_brings_back_the_state_of_its_own_frame(model):
    pipeline = Pipeline(model=model, output="camera")
    pipeline.process(*signals(["green"], 100), 0)
    for at, state in enumerate(["green", "red", "red"], 1):
        pipeline.carry(signals([state], 100, seed=at)[0], at / 20)
    pipeline.correct(*signals(["green"], 100, seed=1), 1 / 20)
    assert states(pipeline.carry(signals(["red"], 100, seed=4)[0], 4 / 20)) == ["red"]


@pytest.mark.parametrize("seed", range(40))
def test_a_jolt_never_gives_a_light_its_neighbours_colour(model, seed):
    random = np.random.default_rng(seed)
    spacing, night, count = int(random.integers(18, 40)), seed % 2 == 1, int(random.integers(2, 4))
    shown = random.permutation(["red", "green", random.choice(["red", "green"])][:count]).tolist()
    rgb, instances = signals(shown, 110, spacing=spacing, night=night)
    known = random.permutation(count)[: random.integers(1, count + 1)].tolist()
    pipeline, left = Pipeline(model=model, output="camera"), 110
    pipeline.process(rgb, [instances[at] for at in known], 0)
    for number in range(1, 4):
        left += int(random.choice([-spacing, spacing, 0]) + random.integers(-3, 4))
        for result in pipeline.carry(signals(shown, left, spacing=spacing, night=night, seed=number)[0], number / 20):
            assert result.attributes["state"].value in (shown[known[result.track_id - 1]], "unknown")


def together(model, frames):
    outcomes = {}

    def work(name, pipeline):
        try:
            outcomes[name] = yield from pipeline.work(Turn.PAIR, *frames[name], 0)
        except RuntimeError as error:
            outcomes[name] = error

    model.run_together(map(work, frames, Pipeline(model=model).for_cameras(len(frames))))
    return outcomes


def test_cameras_share_a_batch_and_get_what_each_would_alone(model):
    frames = {
        "front": signals(["red", "green"], 100),
        "left": signals(["green"], 50),
        "a": swerving(0),
        "b": swerving(9),
    }
    lights = model.backends[model.model.part_of["traffic_light"]]
    with mock.patch.object(lights, "infer", wraps=lights.infer) as infer:
        outcomes = together(model, frames)
    assert [len(call.args[0]["crops"]) for call in infer.call_args_list] == [3]
    for name, frame in frames.items():
        for found, alone in zip(outcomes[name], Pipeline(model=model).process(*frame, 0), strict=True):
            assert values(found) == values(alone)
            assert [each.confidence for each in found.attributes.values()] == pytest.approx(
                [each.confidence for each in alone.attributes.values()], abs=1e-4
            )


def test_a_failure_in_a_shared_batch_costs_only_the_camera_that_caused_it(model):
    lights = model.backends[model.model.part_of["traffic_light"]]

    def fails_at_night(inputs, scene, infer=lights.infer):
        if inputs["crops"][:, 0, 0].min() < 50:
            raise RuntimeError("no")
        return infer(inputs, scene)

    with mock.patch.object(lights, "infer", fails_at_night):
        outcomes = together(model, {"dark": signals(["red"], 100, night=True), "day": signals(["red"], 100)})
    assert isinstance(outcomes["dark"], RuntimeError) and states(outcomes["day"]) == ["red"]
