import dataclasses
import logging
import math
import subprocess
import sys

import numpy as np
import pytest
from pipeline_support import Camera, colour_pipeline, crowd, values

from attr_perception.datasets.synthetic.street import Street
from attr_perception.errors import InputError
from attr_perception.inputs.regions import find_regions
from attr_perception.objects import MAX_IMAGE_SIDE, MAX_OBJECTS
from attr_perception.pipeline import UNKNOWN, Instance, Pipeline

BOX, LIGHT = (40, 40, 100, 90), (200, 20, 215, 50)
RED_CAR = ("car", BOX, "red")


@pytest.fixture
def camera():
    return Camera(colour_pipeline())


def test_results_keep_the_order_and_ids_of_the_input(camera):
    rgb, instances = camera.picture(("Traffic Light", LIGHT, "green"), ("cow", (0, 0, 20, 20), "red"), RED_CAR)
    for number, instance in enumerate(instances):
        instance.instance_id = 70 + number
    light, cow, car = camera.send(rgb, instances)
    assert [each.instance_id for each in (light, cow, car)] == [70, 71, 72]
    assert (light.category, values(light)) == ("traffic_light", {"state": "green"})
    assert (cow.category, cow.track_id, cow.attributes) == ("", 0, {})
    assert (car.category, car.box, values(car)) == ("vehicle", BOX, {"colour": "red", "form": "sedan"})
    assert {light.track_id, car.track_id} == {1, 2}


def test_an_empty_frame_gives_an_empty_list_and_runs_no_network(camera):
    assert camera.show() == camera.pipeline.predict(*camera.picture()) == []
    assert (camera.pipeline.backend.scenes, camera.pipeline.backend.batches) == (0, [])


def test_a_category_without_taught_attributes_is_tracked_and_not_read(camera):
    (animal,) = camera.show(("animal", BOX, "red"))
    assert (animal.track_id, animal.attributes, camera.pipeline.backend.batches) == (1, {}, [])


def test_labels_without_a_category_are_logged_once_and_boundedly(camera, caplog):
    with caplog.at_level(logging.WARNING):
        camera.show(("cow", BOX, "red"))
        camera.show(("cow", BOX, "red"))
        assert len(caplog.records) == 1 and "'cow'" in caplog.text
        assert camera.pipeline.statistics.unmapped_labels == {"cow"}
        camera.show(*((f"thing {number}", BOX, "red") for number in range(1000)))
    assert len(caplog.records) <= 256


def test_a_dependent_attribute_is_absent_unless_its_condition_holds(camera):
    limit, stop = camera.show(("traffic_sign", BOX, "red"), ("traffic_sign", LIGHT, "green"))
    assert values(limit) == {"type": "speed_limit", "speed_limit": "30"}
    assert values(stop) == {"type": "stop"}


def test_thresholds_are_per_value_until_min_confidence_replaces_them():
    things = ("car", BOX, (140, 100, 60)), ("car", LIGHT, (100, 140, 60))
    for keywords, expected in [
        ({}, ["red", UNKNOWN]),
        ({"min_confidence": 0.5}, ["red", "green"]),
        ({"min_confidence": 0.99}, [UNKNOWN, UNKNOWN]),
    ]:
        camera = Camera(colour_pipeline(thresholds={"green": 0.95}, **keywords))
        assert [values(car)["colour"] for car in camera.show(*things)] == expected


def test_predict_reads_every_object_and_leaves_the_video_alone():
    plain, disturbed = Camera(colour_pipeline()), Camera(colour_pipeline())
    for _ in range(15):
        stills = disturbed.pipeline.predict(*disturbed.picture(*crowd(70)))
        assert [values(still)["colour"] for still in stills] == [paint for _, _, paint in crowd(70)]
        assert {still.track_id for still in stills} == {0}
        assert disturbed.show(RED_CAR) == plain.show(RED_CAR)


def test_explain_gives_the_probabilities_before_the_label_narrows_them(camera):
    results, readings = camera.pipeline.explain(*camera.picture(("cow", LIGHT, "red"), ("bus", BOX, "green")))
    assert values(results[1])["form"] == "bus"
    assert readings[0] == {} and readings[1]["form"].argmax() == 1
    assert readings[1]["form"].sum() == pytest.approx(1)


def test_changing_a_result_does_not_change_later_ones(camera):
    camera.show(RED_CAR)[0].attributes.clear()
    assert values(camera.show(RED_CAR)[0])["colour"] == "red"


@pytest.mark.parametrize("event", ["reset", "time goes back", "new resolution"])
def test_a_new_video_inherits_neither_ids_nor_attributes(camera, event):
    for _ in range(5):
        (before,) = camera.show(("car", BOX, (130, 90, 60)))
    if event == "reset":
        camera.pipeline.reset()
    camera.frames = 0 if event == "time goes back" else camera.frames
    camera.size = (480, 640) if event == "new resolution" else camera.size
    (after,) = camera.show(("car", BOX, (90, 130, 60)))
    assert after.track_id > before.track_id
    assert (values(after)["colour"], after.attributes["colour"].stamp) == ("green", camera.stamp)


def test_a_clock_that_stands_still_does_not_freeze_results(camera):
    first = camera.pipeline.process(*camera.picture(("car", BOX, (120, 95, 60))), stamp=0)
    second = camera.pipeline.process(*camera.picture(("car", BOX, (95, 120, 60))), stamp=0)
    assert [values(each)["colour"] for each in first + second] == ["red", "green"]
    assert first[0].track_id == second[0].track_id


@pytest.mark.parametrize("fill", [0, 255, (0, 135, 0)], ids=["black", "white", "the green of empty YUV"])
def test_a_blank_frame_gives_unknown_and_the_next_one_recovers(camera, fill):
    things = RED_CAR, ("traffic_light", LIGHT, "red")
    good = [values(each) for each in camera.show(*things)]
    rgb, instances = camera.picture(*things)
    rgb[:] = fill
    for results in (camera.send(rgb, instances), camera.pipeline.predict(rgb, instances)):
        assert {value for each in results for value in values(each).values()} == {UNKNOWN}
    assert [values(each) for each in camera.show(*things)] == good


def test_a_lit_lamp_in_a_black_night_is_read():
    rgb = np.zeros((240, 320, 3), np.uint8)
    rgb[22:30, 203:212] = (255, 0, 0)
    (light,) = colour_pipeline().predict(rgb, [Instance("traffic_light", LIGHT)])
    assert values(light) == {"state": "red"}


def test_a_frozen_picture_stops_counting_as_evidence(camera):
    rgb, instances = camera.picture(("traffic_light", LIGHT, "green"), RED_CAR)
    frames = [camera.send(rgb, instances) for _ in range(100)]
    assert {values(light)["state"] for light, _ in frames[:40]} == {"green"}
    assert {values(light)["state"] for light, _ in frames[42:]} == {UNKNOWN}
    assert values(frames[45][1])["colour"] == "red" and frames[45][1].attributes["colour"].stamp < 102.1
    assert values(frames[-1][1])["colour"] == UNKNOWN and camera.pipeline.statistics.frozen
    thawed = [camera.show(("traffic_light", LIGHT, "green"), RED_CAR) for _ in range(10)]
    assert (values(thawed[0][0])["state"], values(thawed[-1][1])["colour"]) == ("green", "red")


def test_a_still_scene_whose_light_changes_is_not_frozen(camera):
    for frame in range(100):
        state = ("red", "green")[frame // 30 % 2]
        rgb = np.full((240, 320, 3), 100, np.uint8)
        rgb[23:32, 197:207] = (220, 0, 0) if state == "red" else (0, 220, 0)
        assert values(camera.send(rgb, [Instance("traffic_light", (197, 21, 207, 32))])[0]) == {"state": state}


def test_the_check_for_a_frozen_picture_can_be_turned_off():
    camera = Camera(colour_pipeline(frozen_after_s=0))
    picture = camera.picture(("traffic_light", LIGHT, "green"))
    assert {values(camera.send(*picture)[0])["state"] for _ in range(80)} == {"green"}


@pytest.mark.parametrize(
    "box", [(50, 50, 53, 53), (50, 50, 50, 50), (50, 40, 51, 90), (-90, -90, -10, -10), (900, 50, 990, 90)]
)
def test_a_box_with_next_to_no_pixels_is_unknown_unless_a_guess_is_asked_for(camera, box):
    rgb, _ = camera.picture(("car", (48, 48, 54, 54), "red"))
    assert set(values(camera.send(rgb, [Instance("car", box)])[0]).values()) == {UNKNOWN}
    (guess,) = colour_pipeline(min_confidence=0).process(rgb, [Instance("car", box)], 0)
    assert all(each.value != UNKNOWN and each.confidence == 0 for each in guess.attributes.values())


def test_an_empty_mask_falls_back_to_the_box_and_a_speck_is_unknown(camera):
    rgb, _ = camera.picture(RED_CAR)
    empty, speck = np.zeros((2, 50, 60), bool)
    speck[20:23, 20:23] = True
    results = camera.pipeline.predict(rgb, [Instance("car", BOX, mask) for mask in (None, empty, speck)])
    assert results[0] == results[1] and values(results[2])["colour"] == UNKNOWN


def test_a_box_that_overhangs_the_frame_is_cut_together_with_its_mask(camera):
    rgb, _ = camera.picture(("car", (0, 0, 20, 40), "blue"), ("car", (20, 0, 60, 40), "green"))
    mask = np.zeros((50, 120), bool)
    mask[:, :80] = True
    (car,) = camera.send(rgb, [Instance("car", (-60, -10, 60, 40), mask)])
    assert (car.box, values(car)["colour"]) == ((0, 0, 60, 40), "blue")


def test_input_as_users_hold_it_gives_the_same_plain_results(camera):
    rgb, _ = camera.picture(RED_CAR)
    mask = np.tri(50, 60, 20, dtype=bool)
    expected = colour_pipeline().process(rgb, [Instance("car", BOX, mask, 7)], 3.0)
    for pixels, instance in [
        (rgb[..., ::-1].copy()[..., ::-1], Instance(" CAR", list(BOX), mask.tolist(), 7)),
        (np.asfortranarray(rgb), Instance("Car", np.float32(BOX), np.asfortranarray(mask), np.uint16(7))),
        (np.dstack([rgb, rgb])[..., :3], Instance("vehicle", np.uint8(BOX), mask * np.uint8(255), 7)),
        (np.broadcast_to(rgb, rgb.shape), Instance(np.str_("car"), BOX, mask * np.float32(0.9) + 0.05, 7)),
    ]:
        results = colour_pipeline().process(pixels, iter([instance]), np.float32(3))
        assert results == expected
        (car,) = results
        numbers = [car.track_id, car.instance_id, *car.box, *dataclasses.astuple(car.attributes["colour"])[1:]]
        assert [type(number) for number in numbers] == [int] * 2 + [float] * 6


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"rgb": np.zeros((9, 9), np.uint8)}, "uint8 RGB"),
        ({"rgb": np.zeros((9, 9, 3))}, "float64"),
        ({"rgb": np.zeros((0, 9, 3), np.uint8)}, "uint8 RGB"),
        ({"rgb": None}, "uint8 RGB"),
        ({"rgb": np.zeros((1, MAX_IMAGE_SIDE + 1, 3), np.uint8)}, "limit is 16384"),
        ({"stamp": math.nan}, "stamp"),
        ({"stamp": None}, "stamp"),
        ({"instances": [Instance("car", BOX)] * (MAX_OBJECTS + 1)}, "limit is 2000"),
        ({"instances": [Instance("car", BOX), Instance("car", (0, 0, math.inf, 9))]}, "object 1: .* not finite"),
        ({"instances": [Instance("car", (50, 50, 20, 20))]}, "ends before it starts"),
        ({"instances": [Instance("car", (1, 2, 3))]}, "four numbers"),
        ({"instances": [Instance(2, BOX)]}, "class name"),
        ({"instances": [BOX]}, "expected an Instance"),
        ({"instances": [Instance("car", BOX, np.ones((240, 320), bool))]}, r"\(240, 320\).*\(50, 60\)"),
        ({"instances": [Instance("car", BOX, np.ones((60, 50), bool))]}, "mask has shape"),
    ],
)
def test_bad_input_is_refused_by_its_cause_and_loses_nothing(camera, change, message):
    before = camera.show(RED_CAR)
    rgb, instances = camera.picture(RED_CAR)
    with pytest.raises(InputError, match=message):
        camera.pipeline.process(**{"rgb": rgb, "instances": instances, "stamp": 0} | change)
    assert camera.show(RED_CAR) == before


def test_a_failed_inference_costs_one_frame(camera):
    backend, things = camera.pipeline.backend, [RED_CAR, ("traffic_light", LIGHT, "green")]
    (car,) = camera.show(RED_CAR)
    backend.tamper = lambda logits: 1 / 0
    with pytest.raises(ZeroDivisionError):
        camera.show(*things)
    backend.tamper = lambda logits: logits
    again, light = camera.show(*things)
    assert (again, values(light)) == (car, {"state": "green"})


@pytest.mark.parametrize("poison", [math.nan, math.inf])
def test_a_non_finite_score_is_neither_published_nor_kept(camera, poison):
    backend = camera.pipeline.backend
    camera.show(("traffic_light", LIGHT, "green"))
    backend.tamper = lambda logits: logits + poison
    results = camera.show(RED_CAR, ("traffic_light", LIGHT, "green"))
    assert {(each.value, each.confidence) for result in results for each in result.attributes.values()} == {
        (UNKNOWN, 0)
    }
    assert camera.pipeline.statistics.non_finite == 2
    backend.tamper, scenes = lambda logits: logits, backend.scenes
    assert values(camera.show(RED_CAR)[0])["colour"] == "red"
    assert backend.scenes == scenes + 1


@pytest.mark.parametrize(("scene_max_age_s", "scenes"), [(0, 40), (0.99, 2)])
def test_the_scene_is_read_as_often_as_the_model_asks(scene_max_age_s, scenes):
    camera = Camera(colour_pipeline(scene_max_age_s))
    for _ in range(40):
        camera.show(RED_CAR, ("traffic_light", LIGHT, "red"))
    assert camera.pipeline.backend.scenes == scenes


def test_the_shipped_model_answers_alike_in_process_and_predict():
    rgb = np.random.default_rng(0).integers(0, 256, (240, 320, 3), np.uint8)
    instances = [Instance("car", BOX), Instance("traffic light", LIGHT)]
    pipeline = Pipeline(min_confidence=0, backend="onnxruntime")
    car, light = pipeline.process(rgb, instances, stamp=0)
    assert light.attributes.pop("flashing").value == "unknown"
    assert [each.attributes for each in pipeline.predict(rgb, instances)] == [car.attributes, light.attributes]
    assert car.attributes["facing"].value in ("front", "back", "left", "right")
    assert light.attributes["state"].value in ("red", "yellow", "green", "off")


def test_the_pipeline_imports_neither_torch_nor_ros():
    script = "import sys, attr_perception.pipeline; sys.exit(bool({'torch', 'rclpy', 'rosbags'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


@pytest.mark.parametrize("wrong_by_s", [-0.07, -0.52, -50, 900])
def test_one_stamp_out_of_order_leaves_the_tracks_alone(wrong_by_s):
    camera = Camera(colour_pipeline())
    things = [("car", BOX, "red"), ("traffic_light", (150, 20, 170, 70), "green")]
    for _ in range(20):
        before = camera.show(*things)
    stray = camera.pipeline.process(*camera.picture(*things), camera.stamp + wrong_by_s)
    assert [values(each) for each in stray] == [values(each) for each in before]
    assert max(entry.stamp for each in stray for entry in each.attributes.values()) == camera.stamp + wrong_by_s
    assert [each.track_id for each in camera.show(*things)] == [each.track_id for each in before]


def test_two_cameras_on_one_loaded_model_answer_as_they_would_alone():
    def answers(pipelines, order):
        streets, found = [Street(640, 360), Street(480, 360)], [[], []]
        for number, camera in order:
            rgb, ids = streets[camera].frame(3 * camera + number / 20)
            boxes = {value: box for value, box in find_regions(ids).items() if value >= 26_000}
            found[camera].append(
                pipelines[camera].process(rgb, [Instance("car", box) for box in boxes.values()], number / 20)
            )
        return found

    first, in_turn = Pipeline(adapt_to_load=False), [(number, camera) for number in range(15) for camera in (0, 1)]
    shared = answers([first, Pipeline(model=first.loaded_model, adapt_to_load=False)], in_turn)
    assert shared == answers([Pipeline(adapt_to_load=False) for _ in range(2)], in_turn) and shared[1][-1]
    with pytest.raises(InputError, match="threads"):
        Pipeline(model=first.loaded_model, threads=2)
