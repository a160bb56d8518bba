import numpy as np
import pytest
from vehicle_support import INTRINSICS, pose_at, seen_from, signals, texture

from attr_perception.errors import InputError
from attr_perception.pipeline import Pipeline
from attr_perception.taxonomy import Taxonomy

BODIES = {"car": (1.55, 1.8), "person": (1.7, 0.6), "bus": (3.1, 2.5)}


@pytest.fixture(scope="module")
def model():
    return Pipeline().loaded_model


@pytest.fixture
def undecided(model, monkeypatch):
    """A network that sees an object, and can tell nothing of it."""
    logits = np.zeros(model.model.taxonomy.width, np.float32)
    logits[0] = 20
    for backend in model.backends.values():
        monkeypatch.setattr(backend, "infer", lambda inputs, scene: np.tile(logits, (len(inputs["category"]), 1)))
    return model


def drive(model, label, start, velocity, ego_speed, turning=0.0, frames=16, world=np.eye(4), **keywords):  # noqa: B008
    pipeline = Pipeline(model=model, **keywords)
    for number in range(frames):
        seconds = number / 10
        pose, (x, z) = pose_at(ego_speed * seconds, turning * seconds), np.add(start, np.multiply(velocity, seconds))
        rgb, instance = np.repeat(texture(number, 400, 1280), 3, 2), seen_from(pose, label, x, z, *BODIES[label])
        (result,) = pipeline.process(rgb, [instance], seconds, intrinsics=INTRINSICS, pose=world @ pose)
    return result.attributes


@pytest.mark.parametrize(
    ("label", "start", "velocity", "ego_speed", "turning", "expected"),
    [
        ("car", (4, 30), (0, 0), 10, 0, "still"),
        ("car", (4, 25), (0, 0), 6, 0.2, "still"),
        ("car", (-3, 12), (0, 0), 0, 0, "still"),
        ("bus", (5, 35), (0, 0), 10, 0, "still"),
        ("person", (2, 10), (0, 0), 2, 0, "still"),
        pytest.param("car", (0, 15), (0, 10), 10, 0, "moving", id="ahead at our speed"),
        pytest.param("car", (-3, 50), (0, -10), 10, 0, "moving", id="oncoming"),
        pytest.param("car", (-6, 20), (5, 0), 0, 0, "moving", id="crossing"),
        ("person", (-2, 15), (1.4, 0), 4, 0, "moving"),
    ],
)
def test_motion_is_over_the_ground_in_any_fixed_frame(undecided, label, start, velocity, ego_speed, turning, expected):
    elsewhere = np.array([[0, 0, 1, 4e5], [-1, 0, 0, 5e6], [0, -1, 0, 90], [0, 0, 0, 1]])
    for world in (np.eye(4), elsewhere):
        assert drive(undecided, label, start, velocity, ego_speed, turning, world=world)["motion"].value == expected


def test_motion_is_unknown_at_first_and_absent_without_a_pose(undecided):
    assert drive(undecided, "car", (4, 30), (0, 0), 10, frames=2)["motion"].value == "unknown"
    car, rgb = seen_from(np.eye(4), "car", 0, 20, 1.5, 1.8), np.repeat(texture(0, 400, 1280), 3, 2)
    assert "motion" not in Pipeline(model=undecided).process(rgb, [car], 0, intrinsics=INTRINSICS)[0].attributes


@pytest.mark.parametrize(
    ("velocity", "facing", "heading"), [((1.5, 0), "right", -90), ((-1.5, 0), "left", 90), ((0, 1.5), "back", 0)]
)
def test_a_walkers_direction_informs_their_facing(undecided, velocity, facing, heading):
    found = drive(undecided, "person", (-velocity[0], 8), velocity, 0, min_confidence=0)
    assert found["facing"].value == facing and abs(int(found["heading"].value) - heading) < 25


@pytest.mark.parametrize(
    ("intrinsics", "pose", "cause"),
    [
        (INTRINSICS.T, np.eye(4), "intrinsics must be"),
        (np.zeros((3, 3)), np.eye(4), "intrinsics must be"),
        (INTRINSICS, np.eye(4)[:3], "4 x 4"),
        (INTRINSICS, np.eye(4) * np.nan, "finite"),
        (INTRINSICS, pose_at(5).T, "rotation and a translation"),
        (INTRINSICS, np.diag([1, -1, 1, 1]), "rotation and a translation"),
    ],
)
def test_a_bad_viewpoint_is_refused(model, intrinsics, pose, cause):
    with pytest.raises(InputError, match=cause):
        Pipeline(model=model).process(np.zeros((9, 9, 3), np.uint8), [], 0, intrinsics, pose)


def flashing(model, state_at, rate_hz=20, seconds=3.2, night=False):
    pipeline, found = Pipeline(model=model), []
    for number in range(int(seconds * rate_hz)):
        frame = signals([state_at(number / rate_hz + 1e-6)], 100, night=night, seed=number)
        found.append(pipeline.process(*frame, number / rate_hz)[0].attributes["flashing"].value)
    return found


@pytest.mark.parametrize(
    ("lamp", "hz", "rate_hz", "night"),
    [("yellow", 1, 20, False), ("red", 1, 10, False), ("green", 2, 30, False), ("yellow", 0.8, 20, True)],
)
def test_a_flashing_lamp_is_told_within_two_periods_and_stays_so(model, lamp, hz, rate_hz, night):
    found = flashing(model, lambda seconds: lamp if seconds * hz % 1 < 0.5 else None, rate_hz, night=night)
    assert "no" not in found and set(found[int(2 * rate_hz / hz) :]) == {"yes"}


@pytest.mark.parametrize(
    "state_at",
    [
        pytest.param(lambda seconds: "red", id="steady"),
        pytest.param(lambda seconds: None if int(seconds * 20) % 3 == 2 else "red", id="flicker"),
        pytest.param(lambda seconds: None if int(seconds * 20) % 9 > 6 else "red", id="a slower beat"),
        pytest.param(lambda seconds: ["green", "yellow", "red", "red"][min(int(seconds / 0.6), 3)], id="a cycle"),
    ],
)
def test_neither_flicker_nor_a_change_of_state_is_flashing(model, state_at):
    found = flashing(model, state_at)
    assert "yes" not in found and found[-1] == "no"


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"from_track": {"blink": {"kind": "flashing", "of": "size"}}}, "with lamps"),
        ({"from_track": {"size": {"kind": "motion", "moving_m_s": 1, "height_m": 1}}}, "given twice"),
        ({"from_track": {"go": {"kind": "motion", "moving_m_s": 1, "height_m": 1, "informs": "size"}}}, "informs"),
        ({"from_track": {"go": {"kind": "speed"}}}, "motion"),
        ({"rides": "thing"}, "rides"),
    ],
)
def test_a_taxonomys_track_keys_are_checked(keys, cause):
    with pytest.raises(InputError, match=cause):
        Taxonomy({"categories": {"thing": {"attributes": {"size": {"values": ["big", "small"]}}} | keys}})
