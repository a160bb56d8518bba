import json
import os
import shutil
import sqlite3
import subprocess
from contextlib import closing
from itertools import count

import cv2
import numpy as np
import pytest
from inputs_support import (
    EPOCH_NS,
    GAZEBO_NAMES,
    PERIOD_NS,
    STORE,
    drive,
    header,
    image_message,
    make,
    record,
    segmentation_message,
    street,
)
from mcap.writer import IndexType, Writer
from pipeline_support import colour_pipeline
from rosbags.highlevel import AnyReader

from attr_perception.cli import main
from attr_perception.inputs.formats import FORMATS
from attr_perception.outputs.messages import from_message

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")


@pytest.fixture
def replay(tmp_path, monkeypatch):
    """Runs the command with a network that names the colour under the mask; returns its folder."""
    monkeypatch.setattr("attr_perception.replay.runs.Pipeline", colour_pipeline)
    numbers = count()

    def run(bag, *flags, code=0):
        out = tmp_path / f"out{next(numbers)}"
        assert main(["replay", str(bag), "--out", str(out), *map(str, flags)]) == code
        assert out.exists() == (code != 2)
        return out

    return run


def lines(out):
    return [json.loads(line) for line in (out / "attributes.jsonl").read_text().splitlines()]


def report(out):
    return json.loads((out / "report.json").read_text())


def values(out):
    return [
        sorted((each["box"], [entry["value"] for entry in each["attributes"].values()]) for each in line["objects"])
        for line in lines(out)
    ]


def labelled(topic, frames=10, turns_green=5, second_car="blue", late_ns=0):
    for number in range(frames):
        stamp_ns = EPOCH_NS + number * PERIOD_NS
        light = "red" if number < turns_green else "green"
        labels = [("vehicle", "colour", "red|green"), ("vehicle", "colour", second_car)]
        labels += [("pedestrian", "hat", "yes"), ("traffic_light", "state", light)]
        objects = []
        for track, (instance, (category, *label)) in enumerate(zip(street(number)[1], labels, strict=True), 1):
            attribute = make("attr_perception/Attribute", *label, 1.0, header(stamp_ns).stamp)
            box = np.float32(instance.box)
            objects.append(make("attr_perception/ObjectAttributes", track, 0, category, box, [attribute]))
        yield topic, stamp_ns + late_ns, make("attr_perception/ObjectAttributesArray", header(stamp_ns), objects)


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


@pytest.mark.parametrize("name", sorted(FORMATS.keys() - {"kitti_mots"}))
def test_every_format_is_found_and_gives_the_same_attributes(tmp_path, replay, name):
    flags = ["--segmentation-format", name, "--class-names", GAZEBO_NAMES] if name == "gazebo" else []
    out = replay(record(tmp_path / "other", drive(name=name)), *flags)
    assert report(out)["settings"]["segmentation_format"] == name
    assert values(out) == values(replay(record(tmp_path / "plain", drive())))


def test_kitti_ids_are_told_apart_by_their_ignore_region(tmp_path, replay):
    out = replay(record(tmp_path / "bag", drive(name="kitti_mots")))
    assert [each["category"] for each in lines(out)[0]["objects"]] == ["vehicle", "vehicle", "pedestrian"]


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


def test_a_depth_image_is_taken_for_neither_camera_nor_segmentation(tmp_path, replay):
    depth = image_message(np.tile(np.arange(900, 1060, dtype=np.uint16), (120, 1)), "16UC1")
    assert report(replay(record(tmp_path / "bag", [("/depth", 1, depth), *drive(3)])))["frames"] == 3


def test_a_real_version_5_bag_is_listed(data, replay, capsys):
    replay(data / "native" / "rosbag2_sqlite3", code=2)
    assert "/image (sensor_msgs/msg/Image)" in capsys.readouterr().err


def test_bad_and_unpaired_frames_are_reported_and_the_rest_is_kept(tmp_path, replay):
    entries = list(drive())
    entries[8][2].step += 1
    del entries[13]
    found = report(replay(record(tmp_path / "bag", entries)))
    assert (found["frames"], found["drops"]["share"]) == (8, 0.2)
    assert "step" in found["drops"]["causes"]["bad image"]["examples"][0]["detail"]
    unpaired = found["drops"]["causes"]["image with no segmentation"]
    assert unpaired["examples"][0]["stamp_ns"] == EPOCH_NS + 6 * PERIOD_NS


def test_tracks_start_again_when_time_goes_back(tmp_path, replay):
    entries = [(topic, EPOCH_NS + at, message) for at, (topic, _, message) in enumerate([*drive(4), *drive(4)])]
    found = report(replay(record(tmp_path / "bag", entries)))
    assert (found["frames"], found["tracks"], found["time_resets"]) == (8, 8, 1)


@pytest.mark.parametrize("late_ns", [-3 * PERIOD_NS, 3 * PERIOD_NS])
def test_ground_truth_is_scored_whenever_it_was_recorded(tmp_path, replay, late_ns):
    truth = labelled("/truth", turns_green=3, second_car="green", late_ns=late_ns)
    found = report(replay(record(tmp_path / "bag", [*drive(), *truth])))
    colour, state = (found["truth"]["attributes"][key] for key in ("vehicle.colour", "traffic_light.state"))
    assert colour["confusion"] == {"green": {"blue": 10}, "green|red": {"red": 10}}
    assert (state["accuracy"], state["true_changes"], state["mean_delay_frames"]) == (0.8, 1, 2)
    assert (found["truth"]["identity_switches"], found["truth"]["not_published"]) == (0, ["pedestrian.hat"])
    assert {mistake["value"] for mistake in found["worst_mistakes"]} == {"blue", "red"}
    assert found["flips_per_track"] == 1 / 4


@pytest.mark.parametrize(
    ("flags", "code"),
    [
        (["--min-accuracy", "0.5", "--max-id-switches", "0", "--max-dropped", "0"], 0),
        (["--min-accuracy", "0.51"], 1),
        (["--min-accuracy", "hat=0.01"], 1),
        (["--min-accuracy", "state=1"], 0),
        (["--min-precision", "vehicle.colour=0.6"], 1),
        (["--min-accuracy", "misspelt=0"], 1),
        (["--max-flips", "0"], 1),
    ],
)
def test_thresholds_set_the_exit_code(tmp_path, replay, flags, code):
    replay(record(tmp_path / "bag", [*drive(), *labelled("/truth", second_car="green")]), *flags, code=code)


def test_an_accuracy_threshold_cannot_pass_without_ground_truth(tmp_path, replay):
    replay(record(tmp_path / "bag", drive(2)), "--min-accuracy", 0, code=2)


def test_compare_reads_every_object_in_every_frame(tmp_path, replay):
    found = report(replay(record(tmp_path / "bag", [*drive(), *labelled("/truth")]), "--compare"))
    assert found["work"]["read"] < found["without_reuse"]["work"]["read"] == 40
    assert found["without_reuse"]["agreement"] == found["without_reuse"]["truth"]["precision"] == 1


@pytest.mark.parametrize("with_camera", [True, False])
def test_recorded_attributes_are_scored_without_a_model(tmp_path, replay, monkeypatch, with_camera):
    monkeypatch.setattr("attr_perception.replay.runs.Pipeline", None)
    recorded = list(labelled("/attributes", turns_green=6, late_ns=PERIOD_NS))[1:]
    bag = record(tmp_path / "bag", [*(drive() if with_camera else ()), *recorded, *labelled("/truth")])
    found = report(replay(bag, "--recorded"))
    assert found["truth"]["attributes"]["traffic_light.state"]["accuracy"] == 8 / 10
    assert found["drops"]["share"] == (0.1 if with_camera else 0)


def test_a_parameter_file_is_used_and_flags_win(tmp_path, replay):
    file = tmp_path / "node.yaml"
    file.write_text("/**:\n  ros__parameters: {reuse: off, min_confidence: 0.5, pairing_queue: 7, autostart: true}\n")
    used = report(replay(record(tmp_path / "bag", drive(2)), "--params", file, "--min-confidence", 0))["settings"]
    assert (used["reuse"], used["pairing_queue"], used["min_confidence"]) == (False, 7, 0)


def test_the_video_has_every_frame_at_the_rate_of_the_bag(tmp_path, replay):
    video = cv2.VideoCapture(str(replay(record(tmp_path / "bag", drive()), "--video") / "video.mp4"))
    assert (video.get(cv2.CAP_PROP_FRAME_COUNT), video.get(cv2.CAP_PROP_FPS)) == (10, 20)


def test_neither_results_nor_the_bag_are_overwritten(tmp_path, replay):
    out = replay(record(tmp_path / "bag", drive(2)))
    assert main(["replay", str(tmp_path / "bag"), "--out", str(out)]) == 2
    assert main(["replay", str(out / "attributes"), "--recorded", "--out", str(out), "--overwrite"]) == 2
    assert main(["replay", str(tmp_path / "bag"), "--out", str(out), "--overwrite"]) == 0


@pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")
def test_the_report_opens_in_a_browser_and_markup_stays_text(tmp_path, replay):
    markup = "\"><script>document.title='ran'</script><blink>"
    entries = [*drive(name="yolo_msgs", topics=(f"/camera{markup}", "/masks")), *labelled("/truth", second_car=markup)]
    odd = street()[1][:1]
    odd[0].label = markup
    entries[1] = (*entries[1][:2], segmentation_message("yolo_msgs", odd))
    page = replay(record(tmp_path / "bag", entries), "--compare") / "report.html"
    flags = ["--headless", "--disable-background-networking", f"--user-data-dir={tmp_path / 'profile'}", "--dump-dom"]
    flags.append("--host-resolver-rules=MAP * ~NOTFOUND")
    flags += ["--no-sandbox"] if os.geteuid() == 0 else []
    dom = subprocess.run([CHROMIUM, *flags, page.as_uri()], capture_output=True, text=True, timeout=120).stdout
    assert all(title in dom for title in ("Worst mistakes", "Tracks over time", "What reuse saved", "Latency by stage"))
    assert dom.count('src="data:image/jpeg') >= 10 and dom.count("&lt;blink&gt;") >= 3
    assert "<script" not in dom and "<blink" not in dom and "http" not in dom.replace("http-equiv", "")


@pytest.mark.parametrize("silence", ["objects", "frames", "attributes"])
def test_silence_scores_below_an_answer(tmp_path, replay, silence):
    recorded = list(labelled("/attributes"))
    for _, _, message in recorded[1:]:
        if silence == "objects":
            message.objects = []
        for entry in message.objects if silence == "attributes" else ():
            entry.attributes = []
    bag = record(tmp_path / "bag", [*recorded[: 1 if silence == "frames" else None], *labelled("/truth")])
    found = report(replay(bag, "--recorded", "--min-accuracy", 0.2, code=1))["truth"]
    # Of the four labels of the one frame, `red|green` is no value.
    assert (found["accuracy"], found["objects"]) == (3 / 40, 40)


def test_ground_truth_of_dropped_frames_counts(tmp_path, replay):
    entries = list(drive())
    entries[2][2].step += 1
    del entries[13]
    found = report(replay(record(tmp_path / "bag", [*entries, *labelled("/truth")])))["truth"]
    assert (found["attributes"]["traffic_light.state"]["accuracy"], found["unanswered_frames"]) == (0.8, 2)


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


def files_in(folder):
    return {file.relative_to(folder).as_posix() for file in folder.rglob("*") if file.is_file()}


def test_overwriting_replaces_all_of_an_earlier_replay_and_nothing_else(tmp_path, replay):
    bag = record(tmp_path / "bag", drive(2))
    plain, out = files_in(replay(bag)), replay(bag, "--video")
    for name in ("attributes/val.json", "notes.txt"):
        (out / name).write_text("mine")
    again = ["replay", str(bag), "--out", str(out), "--overwrite"]
    assert main(again) == 0
    assert files_in(out) == plain | {"attributes/val.json", "notes.txt"}
    (out / "video.mp4").write_text("mine")
    assert (main(again), main([*again, "--video"]), (out / "video.mp4").read_text()) == (0, 2, "mine")


@pytest.mark.parametrize(
    ("name", "code"), [("attributes/val.json", 0), ("report.json", 2), ("attributes/metadata.yaml", 2)]
)
def test_a_users_file_is_never_replaced(tmp_path, replay, name, code):
    mine = tmp_path / "project" / name
    mine.parent.mkdir(parents=True)
    mine.write_text("{}")
    assert (
        main(["replay", str(record(tmp_path / "bag", drive(2))), "--out", str(tmp_path / "project"), "--overwrite"])
        == code
    )
    assert mine.read_text() == "{}"
