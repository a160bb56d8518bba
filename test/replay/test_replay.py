import cv2
import numpy as np
import pytest
from inputs_support import (
    EPOCH_NS,
    GAZEBO_NAMES,
    PERIOD_NS,
    drive,
    image_message,
    record,
    street,
)
from replay_support import labelled, lines, report, values
from rosbags.highlevel import AnyReader

from attr_perception.inputs.formats import FORMATS
from attr_perception.outputs.messages import from_message


def test_the_bag_and_the_lines_hold_the_same_results_with_exact_stamps(tmp_path, replay):
    out = replay(record(tmp_path / "bag", drive(15)))
    stamps = [EPOCH_NS + number * PERIOD_NS for number in range(15)]
    with AnyReader([out / "attributes"]) as reader:
        assert list(reader.topics) == ["/attributes"]
        results = [from_message(reader.deserialize(raw, each.msgtype)) for each, _, raw in reader.messages()]
    assert [result.stamp_ns for result in results] == [line["stamp_ns"] for line in lines(out)] == stamps
    in_bag = [(a.value, r.attribute_ns(a)) for r in results for each in r.objects for a in each.attributes.values()]
    entries = [entry for line in lines(out) for each in line["objects"] for entry in each["attributes"].values()]
    assert in_bag == [(entry["value"], entry["stamp_ns"]) for entry in entries]
    assert {stamp for _, stamp in in_bag} <= set(stamps)
    assert [line["objects"][0]["attributes"]["state"]["value"] for line in lines(out)] == ["red"] * 5 + ["green"] * 10


@pytest.mark.parametrize("name", sorted(FORMATS.keys() - {"kitti_mots"}))
def test_every_format_is_found_and_gives_the_same_attributes(tmp_path, replay, name):
    flags = ["--segmentation-format", name, "--class-names", GAZEBO_NAMES] if name == "gazebo" else []
    out = replay(record(tmp_path / "other", drive(name=name)), *flags)
    assert report(out)["settings"]["segmentation_format"] == name
    assert values(out) == values(replay(record(tmp_path / "plain", drive())))


def test_kitti_ids_are_told_apart_by_their_ignore_region(tmp_path, replay):
    out = replay(record(tmp_path / "bag", drive(name="kitti_mots")))
    assert [each["category"] for each in lines(out)[0]["objects"]] == ["vehicle", "vehicle", "pedestrian"]


def test_a_depth_image_is_taken_for_neither_camera_nor_segmentation(tmp_path, replay):
    depth = image_message(np.tile(np.arange(900, 1060, dtype=np.uint16), (120, 1)), "16UC1")
    assert report(replay(record(tmp_path / "bag", [("/depth", 1, depth), *drive(3)])))["frames"] == 3


def test_bad_and_unpaired_frames_are_reported_and_the_rest_is_kept(tmp_path, replay):
    entries = list(drive())
    entries[8][2].step += 1
    del entries[13]
    found = report(replay(record(tmp_path / "bag", entries)))
    assert (found["frames"], found["drops"]["share"], found["images_without_mask"]) == (8, 1 / 9, 1)
    assert "step" in found["drops"]["causes"]["bad image"]["examples"][0]["detail"]


def test_images_are_dropped_once_the_segmenter_has_gone_silent(tmp_path, replay):
    entries = list(drive(30))
    found = report(replay(record(tmp_path / "bag", entries[:4] + entries[4::2])))
    unpaired = found["drops"]["causes"]["image with no segmentation"]
    assert (unpaired["count"], unpaired["examples"][0]["stamp_ns"]) == (8, EPOCH_NS + 22 * PERIOD_NS)


def test_tracks_start_again_when_time_goes_back(tmp_path, replay):
    entries = [(topic, EPOCH_NS + at, message) for at, (topic, _, message) in enumerate([*drive(4), *drive(4)])]
    found = report(replay(record(tmp_path / "bag", entries)))
    assert (found["frames"], found["tracks"], found["time_resets"]) == (8, 8, 1)


def test_compare_reads_every_object_in_every_frame(tmp_path, replay):
    found = report(replay(record(tmp_path / "bag", [*drive(), *labelled("/truth")]), "--compare"))
    assert found["work"]["read"] < found["without_reuse"]["work"]["read"] == 40
    assert found["without_reuse"]["agreement"] == found["without_reuse"]["truth"]["precision"] == 1


def test_a_parameter_file_is_used_and_flags_win(tmp_path, replay):
    file = tmp_path / "node.yaml"
    file.write_text("/**:\n  ros__parameters: {reuse: off, min_confidence: 0.5, pairing_queue: 7, autostart: true}\n")
    used = report(replay(record(tmp_path / "bag", drive(2)), "--params", file, "--min-confidence", 0))["settings"]
    assert (used["reuse"], used["pairing_queue"], used["min_confidence"]) == (False, 7, 0)


def test_the_video_has_every_frame_at_the_rate_of_the_bag(tmp_path, replay):
    video = cv2.VideoCapture(str(replay(record(tmp_path / "bag", drive()), "--video") / "video.mp4"))
    assert (video.get(cv2.CAP_PROP_FRAME_COUNT), video.get(cv2.CAP_PROP_FPS)) == (10, 20)


def test_a_grey_camera_is_reported(tmp_path, replay, capsys):
    entries = [
        (topic, at, image_message(street(0)[0][..., 0], "mono8", at) if topic == "/camera" else message)
        for topic, at, message in drive(3)
    ]
    out = replay(record(tmp_path / "bag", entries))
    assert {each["attributes"]["state"]["value"] for line in lines(out) for each in line["objects"][:1]} == {"unknown"}
    assert "3 frames have no colour" in capsys.readouterr().out


@pytest.mark.parametrize(
    "flags", [["--recorded", "--model", "vadn"], ["--attributes-topic", "/truth"], ["--labels-topic", "/truth"]]
)
def test_a_flag_that_cannot_apply_is_refused(tmp_path, replay, capsys, flags):
    replay(record(tmp_path / "bag", [*drive(2), *labelled("/truth"), *labelled("/attributes")]), *flags, code=2)
    assert flags[-2] in capsys.readouterr().err
