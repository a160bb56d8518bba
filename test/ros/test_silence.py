"""When the node publishes nothing, /diagnostics and the log say why."""

import numpy as np
import pytest
from ros_support import ERROR, Rig, scene, wait_for

# isort: split
from attr_perception.ros.camera import health
from attr_perception.ros.client import image_message
from attr_perception.ros.trial import DEFAULT_TYPES
from attr_perception.stamps import NS


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    # No /clock is published: diagnostics must not wait for simulated time.
    with Rig(tmp_path_factory.mktemp("node")) as rig:
        rig.start(use_sim_time=True, image_qos="reliable")
        wait_for(lambda: rig.says(f"nobody publishes {rig.namespace}/camera/image_raw", ERROR))
        yield rig.connect()


def explains(rig, cause, change):
    rig.stream_until(lambda: rig.says(f"not publishing: .*{cause}", ERROR), lambda: change(*rig.messages()))
    wait_for(lambda: cause in rig.log)
    rig.warm_up()


def test_silent_topic_is_named(rig):
    explains(
        rig, f"no segmentation has arrived on {rig.namespace}/segmentation/instances", lambda image, _: (image, None)
    )


def test_zero_stamps_are_named(rig):
    explains(rig, "camera/image_raw has zero stamps", lambda _, ids: (image_message(0, scene()[0], "rgb8"), ids))


def test_offset_between_the_topics_is_measured(rig):
    def late(image, _):
        return image, image_message(rig.stamp_ns + 100 * NS, scene()[1], "16UC1")

    rig.stream_until(lambda: rig.says(r"offset .* is \+(100\.0|99\.9)", ERROR), lambda: late(*rig.messages()))
    rig.warm_up()


def test_semantic_mask_is_named(rig):
    classes = (scene()[1] // 1000).astype(np.uint8)
    explains(rig, "a semantic mask", lambda image, _: (image, image_message(rig.stamp_ns, classes, "mono8")))


def test_forced_reliability_that_cannot_connect_is_named(rig):
    rig.client.advertise(DEFAULT_TYPES, reliable=False)
    rig.stream_until(lambda: rig.says("QoS mismatch.*camera/image_raw", ERROR))
    rig.connect()


def test_silence_is_explained_within_two_seconds_of_the_nodes_own_clock(monkeypatch):
    now = [100.0]
    monkeypatch.setattr(health.time, "monotonic", lambda: now[0])
    record = health.Health(rate_hz=20)
    assert record.verdict("no image")[0] == health.Level.WARN
    now[0] += 2 - health.REPORT_EVERY_S
    assert record.verdict("no image") == (health.Level.ERROR, "not publishing: no image")
