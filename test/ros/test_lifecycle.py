"""Starting, configuring and stopping the real node."""

import signal

import pytest
from ros_support import PATIENCE_S, WARN, Rig, values, wait_for

# isort: split
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from rcl_interfaces.srv import DescribeParameters, GetParameters, SetParameters
from rclpy.parameter import Parameter

from attr_perception.ros.parameters import FIELDS
from attr_perception.ros.trial import DEFAULT_TYPES


@pytest.fixture
def rig(tmp_path):
    with Rig(tmp_path) as rig:
        yield rig


def change_state(rig, label):
    return rig.call(ChangeState, "change_state", transition=Transition(label=label)).success


def set_parameter(rig, name, value):
    return rig.call(
        SetParameters, "set_parameters", parameters=[Parameter(name, value=value).to_parameter_msg()]
    ).results[0]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_joins_a_best_effort_camera_that_started_first_and_exits_with_0_on_a_signal(rig, number):
    rig.client.advertise(DEFAULT_TYPES, reliable=False)
    rig.start().warm_up()
    rig.process.send_signal(number)
    assert rig.process.wait(PATIENCE_S) == 0
    assert "Traceback" not in rig.log


def test_lifecycle_manager_can_configure_activate_pause_and_change_parameters(rig):
    rig.start(autostart=False)
    wait_for(lambda: rig.says("unconfigured", WARN))
    assert change_state(rig, "configure")
    assert change_state(rig, "activate")
    assert values(rig.connect().warm_up().ask()) == ["red"]
    assert "clean up" in set_parameter(rig, "min_confidence", 1.0).reason

    assert change_state(rig, "deactivate")
    wait_for(lambda: rig.says("inactive", WARN) and not rig.client.is_heard())
    assert change_state(rig, "cleanup")
    assert "segmentation_format" in set_parameter(rig, "segmentation_format", "kitty").reason
    assert set_parameter(rig, "min_confidence", 1.0).successful
    assert change_state(rig, "configure")
    assert change_state(rig, "activate")
    assert values(rig.warm_up().ask()) == ["unknown"]


def test_parameter_file_as_people_save_it(rig, tmp_path):
    lines = ["/**:", "  ros__parameters:", "    rate_hz: 10", "    reuse: off", "    adapt_to_load: 'No'",
             "    pairing_queue: 30.0", "    segmentation_format: KITTI-MOTS", "    class_names: [a, car]"]  # fmt: skip
    (tmp_path / "mine.yaml").write_bytes("\r\n".join(lines).encode("utf-8-sig"))
    rig.start("--params-file", tmp_path / "mine.yaml")
    names = [line.split(":")[0].strip() for line in lines[2:]]
    rate, reuse, adapt, queue, kind, classes = rig.call(GetParameters, "get_parameters", names=names).values
    assert (rate.double_value, queue.integer_value) == (10, 30)
    assert [(each.type, each.bool_value) for each in (reuse, adapt)] == [(Parameter.Type.BOOL.value, False)] * 2
    assert (kind.string_value, classes.string_value) == ("kitti_mots", "a, car")

    descriptors = rig.call(DescribeParameters, "describe_parameters", names=list(FIELDS)).descriptors
    assert len(descriptors) == len(FIELDS)
    for descriptor in descriptors:
        is_number = type(FIELDS[descriptor.name].default) in (int, float)
        assert descriptor.description
        assert bool(descriptor.integer_range or descriptor.floating_point_range) == is_number


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("/**:\n  ros__parameters:\n    min_confidense: 0.5", "'min_confidense' is not a parameter; did you mean"),
        ("/**:\n  ros__parameters:\n    rate_hz: 0", "rate_hz: Input should be greater than or equal to 0.1"),
        ("/**:\n  ros__parameters:\n\trate_hz: 5", "line 3"),
        ("glidenet:\n  ros__parameters:\n    rate_hz: 5", "its parameters are for '/glidenet'"),
    ],
)
def test_bad_parameter_file_stops_the_node_with_the_cause(rig, tmp_path, text, cause):
    (tmp_path / "mine.yaml").write_text(text)
    assert rig.start("--params-file", tmp_path / "mine.yaml").process.wait(PATIENCE_S) == 2
    assert cause in rig.log
    assert "Traceback" not in rig.log


def test_damaged_model_stops_the_node_by_name(rig):
    (rig.model / "objects.onnx").write_bytes(b"")
    assert rig.start().process.wait(PATIENCE_S) == 2
    assert "objects.onnx is damaged" in rig.log


def test_slow_start_is_reported_and_a_signal_ends_it(rig, tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text(
        "import time\n"
        "from attr_perception.pipeline import loaded_model\n"
        "loaded_model.open_backend = lambda *arguments: (arguments[-1]('building an engine'), time.sleep(600))\n"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=":")
    rig.start()
    wait_for(lambda: rig.says("building an engine", WARN) and "building an engine" in rig.log)
    rig.process.terminate()
    assert rig.process.wait(PATIENCE_S) == 0
