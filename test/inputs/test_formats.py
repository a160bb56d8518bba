import json
from types import SimpleNamespace

import numpy as np
import pytest
from inputs_support import (
    EPOCH_NS,
    HEIGHT,
    PERIOD_NS,
    WIDTH,
    compressed_message,
    image_message,
    intake_for,
    isaac_labels,
    make,
    segmentation_message,
    street,
)
from scipy import ndimage

from attr_perception.errors import InputError
from attr_perception.inputs import regions
from attr_perception.inputs.formats import FORMATS
from attr_perception.inputs.settings import InputSettings
from attr_perception.objects import Instance
from attr_perception.schema import parse

RGB, INSTANCES = street()


def decode(intake, segmentation, rgb=RGB):
    intake.add_image(image_message(rgb, "rgb8"))
    (pair,) = intake.add_segmentation(segmentation)
    frame = intake.decode(pair)
    return frame and sorted(frame.instances, key=lambda instance: instance.box)


def refusal(intake, segmentation):
    assert decode(intake, segmentation) is None
    assert intake.drops.counts == {"bad segmentation": 1}
    return intake.diagnosis()


def id_message(values, encoding="16UC1", number=np.uint16):
    ids = np.zeros((HEIGHT, WIDTH), number)
    for at, value in enumerate(values):
        ids[10:30, 30 * at : 30 * at + 20] = value
    return image_message(ids, encoding)


@pytest.mark.parametrize("name", FORMATS)
def test_the_same_scene_gives_the_same_objects_in_every_format(name):
    intake = intake_for(name)
    if intake.format.labels_type:
        intake.add_labels(isaac_labels(INSTANCES))
    expected = sorted(INSTANCES[:3] if name == "kitti_mots" else INSTANCES, key=lambda instance: instance.box)
    found = decode(intake, segmentation_message(name, INSTANCES))
    assert [(each.label.replace("pedestrian", "person"), each.box) for each in found] == [
        (each.label, each.box) for each in expected
    ]
    for ours, theirs in zip(found, expected, strict=True):
        assert ours.mask is None if name == "vision_msgs" else np.array_equal(ours.mask, theirs.mask)


@pytest.mark.parametrize("seed", range(20))
def test_regions_agree_with_scipy(seed):
    random = np.random.default_rng(seed)
    ids = random.integers(0, 9, random.integers(1, 12, 2)).repeat(seed % 3 + 1, 1)[:, :: 1 + seed % 2]
    slices = enumerate(ndimage.find_objects(ids + 1))
    assert regions.find_regions(ids) == {at: (s[1].start, s[0].start, s[1].stop, s[0].stop) for at, s in slices if s}


def test_lights_and_signs_without_an_instance_number_are_split_by_shape():
    found = decode(intake_for(), id_message([19, 19, 20, 20_000, 26_000]))
    assert [each.label for each in found] == ["traffic light"] * 2 + ["traffic sign"] * 2 + ["car"]
    assert [each.box for each in found[:2]] == [(0, 10, 20, 30), (30, 10, 50, 30)]
    assert found[0].segmenter_track_id is None


def test_a_light_in_the_bend_of_another_is_not_part_of_its_mask():
    ids = np.zeros((HEIGHT, WIDTH), np.uint16)
    ids[:30, :5] = ids[25:30, :30] = ids[5:15, 15:25] = 19
    assert [each.mask.sum() for each in decode(intake_for(), image_message(ids, "mono16"))] == [275, 100]


def test_an_instance_number_may_repeat_across_classes():
    found = decode(intake_for(), id_message([24_001, 26_001], "32SC1", np.int32))
    assert len({each.instance_id for each in found}) == len({each.segmenter_track_id for each in found}) == 2


def test_a_crowd_beside_instances_is_left_out():
    assert [each.instance_id for each in decode(intake_for(), id_message([24, 26_001]))] == [26_001]


def test_class_names_give_a_numbering_of_ones_own():
    found = decode(intake_for(class_names="2=car, 9=traffic light"), id_message([2001, 9, 5001]))
    assert [each.label for each in found] == ["car", "traffic light", "class 5"]


@pytest.mark.parametrize(
    ("name", "message", "cause"),
    [
        ("cityscapes", id_message([13], "mono8", np.uint8), "semantic mask"),
        ("cityscapes", id_message([26, 19]), "semantic mask"),
        ("cityscapes", id_message([1001, 2002]), "kitti_mots"),
        ("cityscapes", segmentation_message("carla", INSTANCES), "carla"),
        ("cityscapes", segmentation_message("isaac_sim", INSTANCES), "isaac_sim"),
        ("cityscapes", id_message([1, 2, 13]), "semantic mask"),
        ("kitti_mots", id_message([26_001]), "cityscapes"),
        ("carla", image_message(np.full((HEIGHT, WIDTH, 4), (0, 0, 14, 255), np.uint8), "bgra8"), "semantic mask"),
        ("carla", image_message(np.full((HEIGHT, WIDTH, 4), 128, np.uint8), "bgra8"), "not a CARLA tag"),
        ("gazebo", image_message(np.full((HEIGHT, WIDTH, 3), 10, np.uint8), "rgb8"), "semantic mask"),
        ("gazebo", id_message([26_001]), "16uc1"),
        ("carla", segmentation_message("gazebo", INSTANCES), "Gazebo"),
        ("gazebo", segmentation_message("carla", INSTANCES), "CARLA"),
    ],
)
def test_another_format_is_refused_and_not_misread(name, message, cause):
    assert cause in refusal(intake_for(name), message)


def test_a_mask_of_half_the_resolution_is_scaled_to_the_image():
    found = decode(intake_for(), segmentation_message("cityscapes", INSTANCES), RGB.repeat(2, 0).repeat(2, 1))
    assert found[0].box == (8, 100, 88, 160)
    np.testing.assert_array_equal(found[0].mask, INSTANCES[0].mask.repeat(2, 0).repeat(2, 1))


def test_a_mask_of_another_shape_needs_to_be_told_how_it_fits():
    ids = np.zeros((80, 80), np.uint16)
    ids[20:40, 10:30] = 26_000
    message = image_message(ids, "16UC1")
    assert "segmentation_fit" in refusal(intake_for(), message)
    assert decode(intake_for(segmentation_fit="stretch"), message)[0].box == (20, 30, 60, 60)
    assert decode(intake_for(segmentation_fit="letterbox"), message)[0].box == (20, 20, 60, 60)


def test_a_detection_without_an_outline_falls_back_to_its_box():
    message = segmentation_message("yolo_msgs", INSTANCES[:1])
    message.detections[0].mask.data = []
    (car,) = decode(intake_for("yolo_msgs"), message)
    assert (car.box, car.mask, car.segmenter_track_id) == (INSTANCES[0].box, None, "7")


def test_a_non_finite_detection_drops_the_frame():
    message = segmentation_message("yolo_msgs", INSTANCES)
    message.detections[1].mask.data[0].x = float("nan")
    assert "not a pixel position" in refusal(intake_for("yolo_msgs"), message)


def test_numeric_classes_need_names():
    message = segmentation_message("vision_msgs", INSTANCES[:1])
    message.detections[0].results[1].hypothesis.class_id = "2"
    assert "class_names" in refusal(intake_for("vision_msgs"), message)
    assert decode(intake_for("vision_msgs", class_names="person, bicycle, car"), message)[0].label == "car"


def test_isaac_ids_take_the_names_of_their_own_frame_even_if_those_come_last():
    intake, labels = intake_for("isaac_sim"), []
    for number, instances in enumerate([INSTANCES, INSTANCES[::-1], INSTANCES]):
        stamp_ns = EPOCH_NS + number * PERIOD_NS
        intake.add_image(image_message(RGB, "rgb8", stamp_ns))
        assert intake.add_segmentation(segmentation_message("isaac_sim", instances, stamp_ns)) == []
        (pair,) = intake.add_labels(isaac_labels(instances, stamp_ns))
        labels.append({each.box: each.label for each in intake.decode(pair).instances})
    assert labels == [{each.box: each.label for each in INSTANCES}] * 3


def test_isaac_names_may_be_prim_paths_and_bad_labels_are_counted():
    intake = intake_for("isaac_sim")
    intake.add_labels(make("std_msgs/String", "[1, 2"))
    intake.add_labels(make("std_msgs/String", '{"2": "/World/Car_03"}'))
    assert [each.label for each in decode(intake, id_message([2], "32SC1", np.int32))] == ["Car"]
    assert intake.drops.counts == {"bad labels": 1}


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"segmentation_format": "coco"}, "segmentation_format"),
        ({"segmentation_format": "gazebo"}, "class_names"),
        ({"class_names": "car=1"}, "class_names"),
        ({"class_names": "1=car, 1=bus"}, "twice"),
        ({"pairing_tolerance_s": -1}, "pairing_tolerance_s"),
        ({"segmentation_format": "vision_msgs", "segmentation_fit": "letterbox"}, "needs segmentation_size"),
        ({"segmentation_size": "640"}, "WIDTHxHEIGHT"),
        ({"bit_depth": 4}, "bit_depth"),
    ],
)
def test_a_bad_setting_is_refused_by_name(settings, named):
    with pytest.raises(InputError, match=named):
        parse(InputSettings, settings)


def test_an_isaac_object_is_the_nearest_prim_with_a_known_name_and_has_all_its_parts():
    intake = intake_for("isaac_sim")
    paths = ["/World/Car_03/Body", "/World/Car_03/Wheel_1", "/World/TrafficLight_01", "/World/Car_03/Person", "x,bus"]
    intake.add_labels(make("std_msgs/String", json.dumps(dict(enumerate(paths, 2)))))
    found = decode(intake, id_message(range(2, 7), "32SC1", np.int32))
    assert [each.label for each in found] == ["Car", "Traffic Light", "Person", "bus"]
    assert (found[0].box, found[0].mask.sum()) == ((0, 10, 50, 30), 800)


@pytest.mark.parametrize(("sky", "road", "car", "light"), [(11, 1, 14, 7), (13, 7, 10, 18)])
@pytest.mark.parametrize("is_compressed", [False, True])
def test_carlas_two_numberings_give_the_same_objects(sky, road, car, light, is_compressed):
    pixels = np.full((HEIGHT, WIDTH, 4), (0, 0, sky, 255), np.uint8)
    pixels[60:, :, :3], pixels[70:100, 10:60, :3], pixels[5:25, 90:98, :3] = (3, 3, road), (0, 5, car), (0, 6, light)
    packed = compressed_message(pixels[..., :3], "png", label="bgra8; png compressed bgr8")
    found = decode(intake_for("carla"), packed if is_compressed else image_message(pixels, "bgra8"))
    assert [each.box for each in found] == [(10, 70, 60, 100), (90, 5, 98, 25)]
    assert found[0].label in ("car", "vehicle") and found[1].label == "traffic light"


@pytest.mark.parametrize("name", ["vision_msgs", "yolo_msgs"])
def test_boxes_in_a_networks_own_pixels_are_fitted(name):
    message = segmentation_message(name, [Instance("car", (10, 20, 30, 40), np.zeros((20, 20), bool))])
    intake = intake_for(name, segmentation_fit="letterbox", segmentation_size="80 x 80")
    assert decode(intake, message)[0].box == (20, 20, 60, 60)


def test_a_fit_or_a_size_that_cannot_apply_is_refused():
    boxes = segmentation_message("yolo_msgs", [Instance("car", (10, 20, 30, 40), np.zeros((20, 20), bool))])
    assert "segmentation_size" in refusal(intake_for("yolo_msgs", segmentation_fit="stretch"), boxes)
    assert "160 x 120" in refusal(intake_for(segmentation_size="80x80"), id_message([26_001]))


def test_class_names_rename_yolos_own_classes():
    message = segmentation_message("yolo_msgs", INSTANCES[:1])
    assert decode(intake_for("yolo_msgs", class_names="0=bus"), message)[0].label == "bus"


def test_an_outline_on_the_edge_stays_inside_the_frame():
    message = segmentation_message("yolo_msgs", [Instance("car", (130, 90, 161, 121), np.ones((31, 31), bool))])
    (car,) = decode(intake_for("yolo_msgs"), message)
    assert (car.box, car.mask.shape) == ((130, 90, WIDTH, HEIGHT), (30, 30))


@pytest.mark.parametrize("result", [{"id": 2}, {"id": "car"}])
def test_detections_of_older_vision_msgs_are_read(result):
    box = SimpleNamespace(center=SimpleNamespace(x=20, y=30, theta=0), size_x=20, size_y=20)
    message = segmentation_message("vision_msgs", [])
    message.detections = [SimpleNamespace(results=[SimpleNamespace(score=0.9, **result)], bbox=box)]
    (car,) = decode(intake_for("vision_msgs", class_names="2=car"), message)
    assert (car.label, car.box) == ("car", (10, 20, 30, 40))


def test_the_limit_on_objects_leaves_out_the_background():
    ids = np.full((HEIGHT, WIDTH), 7, np.uint16)
    ids.ravel()[: 2000 * 4] = np.r_[24_000:25_000, 26_000:27_000].repeat(4)
    assert len(decode(intake_for(), image_message(ids, "16UC1"))) == 2000
    ids[-1] = 27_000
    assert "2001" in refusal(intake_for(), image_message(ids, "16UC1"))
