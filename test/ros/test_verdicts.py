"""What the node decides without ROS: its health, its parameters and its spare time."""

from pathlib import Path
from types import SimpleNamespace

import pytest

from attr_perception.errors import InputError
from attr_perception.pipeline.statistics import FrameStatistics
from attr_perception.ros import parameters as settings
from attr_perception.ros.camera.health import Health, Level
from attr_perception.ros.camera.spare_time import SpareTime


@pytest.mark.parametrize(
    ("latency_s", "statistics", "level", "text"),
    [
        (0.01, {"objects": 9, "stale": 4, "unmapped_labels": {"kite"}}, Level.OK, "publishing"),
        (0.9, {"objects": 900}, Level.WARN, "too slow: 900 objects a frame take 900 ms"),
        (0.01, {"objects": 900, "stale": 800, "budget": 20}, Level.WARN, "most objects are stale"),
        (0.01, {"unmapped_labels": {"class 5"}}, Level.WARN, "no object has a category: class 5"),
        (0.01, {"objects": 1, "colourless": True}, Level.WARN, "the camera has no colour"),
    ],
)
def test_answers_of_little_use_are_not_called_ok(latency_s, statistics, level, text):
    health = Health(rate_hz=20)
    health.record_answer(latency_s, FrameStatistics(**statistics))
    verdict = health.verdict(None)
    assert verdict[0] == level and verdict[1].startswith(text)


def test_other_nodes_parameters_are_passed_over_and_near_misses_are_not():
    others = {"frame_id": "a", "model_path": "b", "qos_overrides./tf.publisher.depth": 1}
    assert settings.parse_parameters(others | {"threads": 2}).pipeline.threads == 2
    for name in ("min_confidense", "Rate-Hz", "thread"):
        with pytest.raises(InputError, match="did you mean"):
            settings.parse_parameters({name: 1})


@pytest.mark.parametrize(
    ("heading", "is_for_us"),
    [
        ("/**", True),
        ("/*/*", True),
        ("/**/glidenet_node", True),
        ("/front/*", True),
        ("/*", False),
        ("/rear/**", False),
    ],
)
def test_a_heading_is_matched_as_rclpy_does(heading, is_for_us):
    files = {Path("mine.yaml"): {heading: {"ros__parameters": {"threads": "2"}}}}
    try:
        settings.require_addressed(files, "/front/glidenet_node")
    except InputError:
        assert not is_for_us
    else:
        assert is_for_us


@pytest.mark.parametrize(("job_s", "runs"), [(0.01, 200), (0.1, 5)])
def test_a_slow_debug_image_takes_a_twentieth_of_the_time(monkeypatch, job_s, runs):
    clock, done, spare = SimpleNamespace(now=0, monotonic=lambda: clock.now), [], SpareTime(20)
    monkeypatch.setattr("attr_perception.ros.camera.spare_time.time", clock)

    def job():
        clock.now += job_s
        done.append(clock.now)

    for frame in range(200):
        clock.now = max(clock.now, frame / 20)
        spare.run(job, frame_s=0.02)
    assert len(done) == runs
