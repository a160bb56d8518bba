import json
import os
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from footage_support import h264_packets, pictures, write_video, write_yolo
from inputs_support import EPOCH_NS, PERIOD_NS, drive, header, image_message, make, record
from replay_support import lines, report

from attr_perception.bags.footage import VideoFile
from attr_perception.bags.video_topics import codec_of
from attr_perception.cli import main
from attr_perception.inputs.drops import DropLog

FRAMES = list(pictures())
STATES = ["red"] * 5 + ["green"] * 15
STAMPS = [EPOCH_NS + number * PERIOD_NS for number in range(20)]


@pytest.fixture
def detect(tmp_path):
    return "--detect", write_yolo(tmp_path / "yolo.onnx")


def states(out):
    objects = [each for line in lines(out) for each in line["objects"]]
    return [each["attributes"]["state"]["value"] for each in objects if "state" in each["attributes"]]


def write_pictures(folder):
    folder.mkdir()
    for number, rgb in enumerate(FRAMES):
        cv2.imwrite(str(folder / f"frame{number}.PNG"), rgb[..., ::-1])
    (folder / "._frame0.PNG").write_bytes(b"\0\5")
    return folder


def h264_entries():
    for stamp_ns, packet in zip(STAMPS, h264_packets(FRAMES), strict=True):
        data = np.frombuffer(packet, np.uint8)
        yield "/camera", stamp_ns, make("sensor_msgs/CompressedImage", header(stamp_ns), "h264", data)


@pytest.mark.parametrize("kind", ["clip.mp4", "clip.MKV", "pictures", "bag", "h264"])
def test_each_kind_of_footage_is_answered_in_every_frame(tmp_path, replay, detect, kind, capsys):
    path, flags = tmp_path / kind, ["--pictures-hz", 20] if kind == "pictures" else []
    if kind == "pictures":
        write_pictures(path)
    elif kind == "bag":
        record(path, [("/camera", at, image_message(rgb, "rgb8", at)) for at, rgb in zip(STAMPS, FRAMES, strict=True)])
    elif kind == "h264":
        record(path, h264_entries())
    else:
        write_video(path, FRAMES)
    replay(path, code=2)
    assert "--detect" in capsys.readouterr().err
    out = replay(path, *detect, *flags)
    found = report(out)
    assert (found["frames"], found["images_without_mask"], found["tracks"]) == (20, 18, 3)
    assert states(out) == STATES and (out / "video.mp4").stat().st_size
    assert "traffic_sign, animal" in capsys.readouterr().out


def test_an_h264_camera_pairs_with_its_segmentation(tmp_path, replay):
    masks = [entry for entry in drive(20) if entry[0] == "/masks"]
    assert states(replay(record(tmp_path / "bag", sorted([*h264_entries(), *masks], key=lambda e: e[1])))) == STATES


def test_a_bag_that_starts_between_key_frames_loses_only_those_frames(tmp_path, replay, detect):
    assert report(replay(record(tmp_path / "bag", list(h264_entries())[3:]), *detect))["frames"] == 10


@pytest.mark.parametrize(
    ("fields", "codec"),
    [({"format": "h265"}, "hevc"), ({"encoding": "libx264", "pts": 0}, "h264"), ({"format": "rgb8; jpeg"}, None)],
)
def test_a_topics_codec_is_told_from_its_messages(fields, codec):
    assert codec_of(SimpleNamespace(**fields)) == codec


@pytest.mark.parametrize("turns", [0, 1, 2, 3])
def test_a_video_keeps_its_own_stamps_and_is_turned_upright(tmp_path, turns):
    stored = [np.rot90(rgb, -turns) for rgb in FRAMES[:4]]
    path = write_video(tmp_path / "phone.mov", stored, [0, 50, 200, 250], 90 * turns)
    frames = list(VideoFile(path).frames(DropLog()))
    assert [frame.stamp_ns // 10**6 for frame in frames] == [0, 50, 200, 250]
    assert np.abs(frames[0].rgb.astype(int) - FRAMES[0]).mean() < 12


def test_a_video_that_was_cut_off_is_refused_and_a_bad_picture_costs_that_picture(tmp_path, replay, detect, capsys):
    os.truncate(video := write_video(tmp_path / "clip.mp4", FRAMES), 2000)
    replay(video, *detect, code=2)
    assert "cut off" in capsys.readouterr().err
    (write_pictures(tmp_path / "pictures") / "frame7.PNG").write_bytes(b"")
    found = report(replay(tmp_path / "pictures", *detect))
    assert found["frames"] == 19 and found["drops"]["causes"]["bad image"]["count"] == 1


def test_a_playlist_named_as_a_video_opens_no_other_file(tmp_path, replay, detect):
    write_video(tmp_path / "other.mp4", FRAMES)
    (tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile other.mp4\n")
    replay(tmp_path / "list.mp4", *detect, code=2)


@pytest.mark.parametrize("flags", [["--detect-hz", 0.1], ["--pictures-hz", 5], ["--segmentation-format", "carla"]])
def test_a_flag_that_does_not_suit_footage_is_refused(tmp_path, replay, detect, flags, capsys):
    replay(write_video(tmp_path / "clip.mp4", FRAMES), *detect, *flags, code=2)
    assert flags[0] in capsys.readouterr().err


def test_label_takes_a_video(tmp_path, detect):
    video, out = write_video(tmp_path / "clip.mp4", FRAMES), tmp_path / "labels.json"
    flags = [*detect, "--model", "glidenet", "--taxonomy", "config/street.yaml", "--every", 0.5, "--out", out]
    assert main(["label", str(video), *map(str, flags)]) == 0
    document = json.loads(out.read_text())
    assert (len(document["images"]), len(document["annotations"])) == (2, 6)


def test_convert_sends_a_video_to_replay(tmp_path, capsys):
    assert main(["convert", str(write_video(tmp_path / "clip.mp4", FRAMES)), "--out", str(tmp_path / "bag")]) == 2
    assert "replay --detect" in capsys.readouterr().err
