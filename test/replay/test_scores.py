"""Replay against ground truth, and its thresholds."""

import pytest
from inputs_support import (
    PERIOD_NS,
    drive,
    record,
)
from replay_support import labelled, report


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


@pytest.mark.parametrize("with_camera", [True, False])
def test_recorded_attributes_are_scored_without_a_model(tmp_path, replay, monkeypatch, with_camera):
    monkeypatch.setattr("attr_perception.replay.runs.Pipeline", None)
    recorded = list(labelled("/attributes", turns_green=6, late_ns=PERIOD_NS))[1:]
    bag = record(tmp_path / "bag", [*(drive() if with_camera else ()), *recorded, *labelled("/truth")])
    found = report(replay(bag, "--recorded"))
    assert found["truth"]["attributes"]["traffic_light.state"]["accuracy"] == 8 / 10
    assert found["drops"]["share"] == (0.1 if with_camera else 0)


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
