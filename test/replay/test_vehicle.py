import mcap.reader
import pytest
from inputs_support import EPOCH_NS, PERIOD_NS, drive, record
from replay_support import labelled, lines, report

from attr_perception.bags.message_types import deserialize
from attr_perception.cli import main


def slowly_segmented(frames, late_ns=150_000_001):
    entries = list(drive(frames))
    masks = [(topic, time_ns + late_ns, message) for topic, time_ns, message in entries[1::8]]
    return sorted([*entries[::2], *masks, *labelled("/truth", frames)], key=lambda entry: entry[1])


def test_a_slow_segmenter_is_replayed_by_its_times_of_arrival(tmp_path, replay, capsys):
    bag = record(tmp_path / "bag", slowly_segmented(20))
    out = replay(bag, "--compare", "--max-dropped", 0)
    answers, found = lines(out), report(out)
    assert [(line["stamp_ns"] - EPOCH_NS) // PERIOD_NS for line in answers] == [0, 4, *range(8, 20)]
    assert [(each["track_id"], each["instance_id"]) for each in answers[-1]["objects"]] == [
        (at, -1) for at in (1, 2, 3, 4)
    ]
    assert (found["images_without_mask"], found["work"]["carried_frames"]) == (15, 12)
    assert (found["truth"]["unanswered_frames"], found["truth"]["precision"]) == (6, 1)
    assert "15 images had no mask" in capsys.readouterr().out
    assert report(replay(bag, "--output", "pairs"))["frames"] == 5


def test_masks_stamped_on_publication_are_reported(tmp_path, replay, capsys):
    replay(record(tmp_path / "bag", drive(20, offset_ns=4_000_000)))
    assert "warning: the masks seem to be stamped when they are published" in capsys.readouterr().out


def test_standard_outputs_are_written_with_definitions_that_suffice_to_read_them(tmp_path, replay):
    bag, names = record(tmp_path / "bag", drive(8, "vision_msgs")), ["detections", "annotations", "traffic_lights"]
    out = replay(bag, "--also-write", *names)
    with next(out.glob("attributes/*.mcap")).open("rb") as stream:
        records = list(mcap.reader.make_reader(stream, validate_crcs=True).iter_messages())
    assert len(records) == 4 * 8
    last = {
        channel.topic: deserialize(message.data, channel.topic, schema.name, schema.data.decode(), "cdr")
        for schema, channel, message in records
    }
    first = last["/attributes/detections"].detections[0]
    assert (first.id, first.results[0].hypothesis.score, first.results[1].hypothesis.class_id) == (
        "1",
        0.9,
        "colour=red",
    )
    assert len(last["/attributes/annotations"].points) == 4
    assert last["/attributes/traffic_lights"].signals[0].elements[0].color == 3
    assert main(["replay", str(bag), "--out", str(out), "--overwrite"]) == 0


@pytest.mark.parametrize("flags", [[], ["--camera-mounting", "0 0 0 0 0 0"]])
def test_kittis_parked_cars_are_still_from_a_converted_bag(data, tmp_path, flags):
    assert main(["convert", str(data / "native/kitti_mots"), "--sequence", "0001", "--out", str(tmp_path / "bag")]) == 0
    assert main(["replay", str(tmp_path / "bag"), "--out", str(tmp_path / "out"), "--min-confidence", "0", *flags]) == 0
    motion = report(tmp_path / "out")["truth"]["attributes"]["vehicle.motion"]
    assert motion["count"] > 100 and motion["accuracy"] > 0.8
