import json

import numpy as np
import pytest
from inputs_support import drive, record
from pipeline_support import colour_pipeline
from replay_support import labelled, report

from attr_perception.cli import main
from attr_perception.datasets.coco import read_coco
from attr_perception.evaluation.changes import Case, Changes, is_right
from attr_perception.scale import Scale


def compare(*words):
    return main(["compare", *map(str, words)])


def changes(rows):
    """A row is a track's frames, and whether A and B are right in them."""
    found = Changes()
    for track, (frames, *right) in enumerate(rows):
        for _ in range(frames):
            found.add(
                Case("drive", track, "car.x", *("yes" if each else "no" for each in right), "yes", 0, (0,) * 4), None
            )
    return found.overall()[0]


def test_many_frames_of_one_track_prove_nothing():
    assert changes([(500, True, False), *[(5, True, True)] * 5])["verdict"] == ""
    assert changes([(5, True, False)] * 20 + [(5, True, True)] * 20)["verdict"] == "worse"


def test_an_interval_holds_the_true_change_about_95_times_in_100():
    rng = np.random.default_rng(0)
    draws = ([(rng.integers(1, 4), *(rng.random(2) < (0.6, 0.7))) for _ in range(40)] for _ in range(200))
    assert 0.9 < np.mean([low < 0.1 < high for low, high in (changes(rows)["interval"] for rows in draws)]) < 0.99


def test_a_value_is_right_if_the_truth_allows_it():
    assert is_right("red", "Red|green", None) and not is_right("unknown", "unknown", None)
    scale = Scale(range=(-180, 180), step=10, tolerance=20, wraps=True)
    assert is_right("-175", "178", scale) and not is_right("-90", "90", scale)


def evaluation(path, value):
    results = [
        {"image": "gone.png", "box": [at, 0, at + 9, 9], "track": at, "answers": {"car.colour": [value, "red"]}}
        for at in range(5)
    ]
    path.write_text(json.dumps({"datasets": {"val": {"results": results}}}))
    return path


def test_it_gates_on_what_is_surely_worse(tmp_path, capsys):
    good, bad = evaluation(tmp_path / "a.json", "red"), evaluation(tmp_path / "b.json", "blue")
    assert [compare(*pair, "--fail-if-worse") for pair in ((good, bad), (bad, good), (good, good))] == [1, 0, 0]
    assert compare(good, bad, "--out", tmp_path / "out") == 0
    assert "has no crops" in capsys.readouterr().out and compare(good, bad, "--out", tmp_path / "out") == 2


def test_two_replays_are_compared_with_the_crops_where_they_disagree(tmp_path, replay, monkeypatch):
    bag = record(tmp_path / "bag", [*drive(), *labelled("/truth")])
    first = replay(bag)
    monkeypatch.setattr("attr_perception.replay.runs.Pipeline", lambda **k: colour_pipeline(0.5, {"blue": 1}, **k))
    out = tmp_path / "compared"
    assert compare(first, replay(bag), "--out", out) == 0
    right = {each["attribute"]: (each["a"], each["b"]) for each in report(out)["overall"] if each["measure"] == "right"}
    assert right["vehicle.colour"] == (1, 0.5) and right["traffic_light.state"] == (1, 1)
    assert [(each["a"], each["b"]) for each in report(out)["disagreements"]] == [("blue", "unknown")]
    assert (out / "report.html").read_text().count("data:image/jpeg") == 1
    assert compare(first, first, "--fail-if-worse") == 1, "two tracks are too few to pass a gate"


@pytest.mark.parametrize("other", ["missing", "evaluation", "later"])
def test_what_cannot_be_compared_is_refused(tmp_path, replay, other):
    path = tmp_path / "other.json"
    if other == "evaluation":
        evaluation(path, "red")
    elif other == "later":
        path = replay(record(tmp_path / "later", drive(3, start_ns=10**9)))
    assert compare(replay(record(tmp_path / "bag", drive(3))), path) == 2


def test_objects_to_label_are_the_unknown_ones_and_corrections_are_never_overwritten(tmp_path, replay, monkeypatch):
    monkeypatch.setattr("attr_perception.replay.runs.Pipeline", lambda **k: colour_pipeline(0.5, {"blue": 1}, **k))
    bag = record(tmp_path / "bag", drive())
    out = replay(bag, "--to-label", 10)
    (car,) = read_coco(out / "to_label.json")
    assert car.box == (100, 70, 150, 110) and car.image.is_file()
    again = ["replay", str(bag), "--out", str(out), "--to-label", "10", "--overwrite"]
    assert main(again) == 0
    (out / "to_label.json").write_text(corrected := (out / "to_label.json").read_text() + " ")
    assert main(again) == 2 and (out / "to_label.json").read_text() == corrected
