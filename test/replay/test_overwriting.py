"""What replay may replace."""

import pytest
from inputs_support import (
    drive,
    record,
)

from attr_perception.cli import main


def test_neither_results_nor_the_bag_are_overwritten(tmp_path, replay):
    out = replay(record(tmp_path / "bag", drive(2)))
    assert main(["replay", str(tmp_path / "bag"), "--out", str(out)]) == 2
    assert main(["replay", str(out / "attributes"), "--recorded", "--out", str(out), "--overwrite"]) == 2
    assert main(["replay", str(tmp_path / "bag"), "--out", str(out), "--overwrite"]) == 0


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
