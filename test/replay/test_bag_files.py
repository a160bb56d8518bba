"""Replay of every kind of bag: whole, split or damaged."""

import os
import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from inputs_support import (
    EPOCH_NS,
    STORE,
    drive,
    image_message,
    make,
    record,
)
from mcap.writer import IndexType, Writer
from replay_support import lines, report


@pytest.mark.parametrize(
    ("name", "storage", "compression", "inner"),
    [
        ("bag", "MCAP", "STORAGE", "bag.mcap"),
        ("bag", "MCAP", "FILE", ""),
        ("bag", "SQLITE3", "MESSAGE", "bag.db3"),
        ("bag", "SQLITE3", "FILE", "metadata.yaml"),
        ("old.bag", "ROS1", "NONE", ""),
    ],
)
def test_every_kind_of_bag_gives_the_same_bytes(tmp_path, replay, name, storage, compression, inner):
    plain = replay(record(tmp_path / "plain", drive()))
    other = replay(record(tmp_path / name, drive(), storage, compression) / inner)
    assert (other / "attributes.jsonl").read_bytes() == (plain / "attributes.jsonl").read_bytes()


def test_a_humble_bag_without_definitions_is_read(tmp_path, replay):
    bag = record(tmp_path / "bag", drive(name="yolo_msgs"), "SQLITE3")
    with closing(sqlite3.connect(bag / "bag.db3")) as database:
        database.executescript("DROP TABLE message_definitions; UPDATE schema SET schema_version = 3")
    assert report(replay(bag))["objects"] == 40


def test_a_split_bag_without_metadata_is_read_in_order(tmp_path, replay):
    entries, folder = list(drive(11)), tmp_path / "split"
    folder.mkdir()
    for part in range(11):
        piece = record(tmp_path / f"drive_{part}", entries[2 * part : 2 * part + 2])
        shutil.move(piece / f"drive_{part}.mcap", folder)
    out = replay(folder)
    assert lines(out) == lines(replay(record(tmp_path / "whole", entries)))
    assert "metadata.yaml is missing" in report(out)["damage"][0]


@pytest.mark.parametrize(("storage", "compression"), [("MCAP", "NONE"), ("SQLITE3", "NONE"), ("MCAP", "FILE")])
def test_a_truncated_bag_gives_what_is_readable(tmp_path, replay, storage, compression):
    bag = record(tmp_path / "bag", drive(50), storage, compression)
    whole, file = lines(replay(bag)), next(bag.glob("bag.*"))
    os.truncate(file, file.stat().st_size * 6 // 10)
    out = replay(bag)
    assert 15 < len(lines(out)) < 50 and lines(out) == whole[: len(lines(out))]
    assert "truncated" in report(out)["damage"][0]


@pytest.mark.parametrize(("name", "storage"), [("bag", "MCAP"), ("bag", "SQLITE3"), ("old.bag", "ROS1")])
@pytest.mark.parametrize("size", [0, 100])
def test_a_bag_cut_before_its_first_message_names_the_cause(tmp_path, replay, capsys, name, storage, size):
    bag = record(tmp_path / name, drive(2), storage)
    os.truncate(bag if bag.is_file() else next(bag.glob("bag.*")), size)
    replay(bag, code=2)
    assert "truncated or damaged" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("entries", "cause"),
    [
        (lambda: [("/chat", 1, make("std_msgs/String", "hello"))], "found no image topic"),
        (lambda: list(drive(3))[::2], "found no segmentation topic; name it with --segmentation-topic"),
        (lambda: drive(offset_ns=20_000_000), "offset of /masks from /camera is +0.020 s"),
        (lambda: [*drive(2), *list(drive(2, topics=("/rear", "")))[::2]], "--image-topic: /camera, /rear"),
        (
            lambda: [*drive(2), *list(drive(2, "yolo_msgs", topics=("", "/y")))[1::2]],
            "--segmentation-topic: /masks, /y",
        ),
        (lambda: [next(drive()), ("/unet", 2, image_message(np.eye(120, 160, dtype="u1"), "mono8"))], "semantic mask"),
    ],
)
def test_an_unusable_bag_ends_in_its_cause(tmp_path, replay, capsys, entries, cause):
    replay(record(tmp_path / "bag", entries()), code=2)
    assert cause in capsys.readouterr().err


def test_a_real_version_5_bag_is_listed(data, replay, capsys):
    replay(data / "native" / "rosbag2_sqlite3", code=2)
    assert "/image (sensor_msgs/msg/Image)" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("names", "apart_s", "cause"),
    [(("a_0", "a_1"), 0, "overlap"), (("a_0", "a_1"), 60, "s apart"), (("city", "night"), 0.2, "not numbered")],
)
def test_a_folder_of_unrelated_recordings_is_not_one_bag(tmp_path, replay, capsys, names, apart_s, cause):
    (tmp_path / "all").mkdir()
    for number, name in enumerate(names):
        piece = record(tmp_path / name, drive(4, start_ns=EPOCH_NS + round(number * apart_s * 1e9)))
        shutil.move(piece / f"{name}.mcap", tmp_path / "all")
    replay(tmp_path / "all", code=2)
    assert cause in capsys.readouterr().err


def write_mcap(path, entries, schema_encoding="ros2msg", **options):
    with path.open("wb") as stream:
        writer, channels = Writer(stream, chunk_size=1, **options), {}
        writer.start("" if options else "ros2")
        for name, encoding in (("Meta", "unknown"), ("foxglove.Log", "protobuf"), (None, "json")):
            schema = writer.register_schema(name, encoding, b"\xff") if name else 0
            channel = writer.register_channel(f"/{encoding}", encoding, schema)
            writer.add_message(channel, EPOCH_NS, b"{}", EPOCH_NS)
        for topic, time_ns, message in entries:
            kind = message.__msgtype__
            if topic not in channels:
                text = STORE.generate_msgdef(kind, ros_version=2)[0] if schema_encoding == "ros2msg" else "?"
                schema = writer.register_schema(kind, schema_encoding, text.encode())
                channels[topic] = writer.register_channel(topic, "cdr", schema)
            writer.add_message(channels[topic], time_ns, bytes(STORE.serialize_cdr(message, kind)), time_ns)
        writer.finish()
    return path


@pytest.mark.parametrize("by_topic", [False, True])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"schema_encoding": "ros2idl"},
        {"use_chunking": False},
        {"use_statistics": False},
        {"index_types": IndexType.NONE},
        {"index_types": IndexType.CHUNK},
        {"repeat_channels": False, "repeat_schemas": False},
    ],
    ids=str,
)
def test_every_valid_mcap_file_is_read_whole(tmp_path, replay, options, by_topic):
    entries = sorted(drive(50), key=lambda entry: entry[not by_topic])
    found = report(replay(write_mcap(tmp_path / "drive.mcap", entries, **options), "--pairing-queue", 5))
    assert (found["frames"], found["damage"]) == (50, [])


def test_files_of_a_split_bag_that_overlap_are_merged(tmp_path, replay):
    for number in (0, 1):
        write_mcap(tmp_path / f"part_{number}.mcap", list(drive(50))[number::2])
    (tmp_path / "metadata.yaml").write_text(
        "rosbag2_bagfile_information: {relative_file_paths: [part_0.mcap, part_1.mcap]}"
    )
    assert report(replay(tmp_path, "--pairing-queue", 5))["frames"] == 50


def test_a_changed_byte_in_a_chunk_is_damage(tmp_path, replay):
    whole = write_mcap(tmp_path / "whole.mcap", drive(20))
    content = bytearray(whole.read_bytes())
    content[len(content) // 2] ^= 255
    whole.write_bytes(content)
    found = report(replay(whole))
    assert 5 < found["frames"] < 20 and "damaged" in found["damage"][0]


def test_messages_in_a_killed_recorders_journal_are_read_and_left_there(tmp_path, replay):
    bag = record(tmp_path / "bag", drive(6), "SQLITE3")
    with closing(sqlite3.connect(bag / "bag.db3")) as database:
        rows = database.execute("SELECT * FROM messages WHERE id > 4").fetchall()
        database.executescript("DELETE FROM messages WHERE id > 4; PRAGMA journal_mode = WAL")
        database.executescript("UPDATE message_definitions SET encoding = 'unknown'")
        database.executemany("INSERT INTO messages VALUES (?, ?, ?, ?)", rows)
        database.commit()
        killed = shutil.copytree(bag, tmp_path / "killed")
    before = {file: file.read_bytes() for file in killed.iterdir()}
    found = report(replay(killed))
    assert (found["frames"], found["damage"]) == (6, [])
    assert before == {file: file.read_bytes() for file in killed.iterdir()}
