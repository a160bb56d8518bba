"""The guards between a network and a published light. The network here says what it is told to."""

import shutil

import cv2
import numpy as np
import pytest
import yaml

from attr_perception.model.folder import SHIPPED_MODELS, Model, PartEntry, write_manifest
from attr_perception.pipeline import Instance, Pipeline

BOX = (40, 20, 70, 100)
STATES = ["red", "yellow", "green", "off"]
RED, ORANGE, AMBER, GREEN, CYAN = (255, 30, 30), (255, 110, 30), (255, 190, 20), (20, 240, 150), (30, 230, 235)
WHITE, BLUE = (250, 250, 250), (30, 60, 255)


def folder_with(tmp_path, **keys):
    """The default model, with these keys of `state` changed; None takes a key out."""
    folder = shutil.copytree(SHIPPED_MODELS / "glidenet", tmp_path / "model")
    model = Model.load(folder)
    document = model.taxonomy.document
    entries = document["categories"]["traffic_light"]["attributes"]
    entries["state"] = {key: value for key, value in (entries["state"] | keys).items() if value is not None}
    (folder / "taxonomy.yaml").write_text(yaml.safe_dump(document, sort_keys=False))
    calibration = {name: {key: head.calibration for key, head in heads.items()} for name, heads in model.heads.items()}
    parts = [PartEntry(part.name, tuple(part.heads), part.network, part.preprocessing) for part in model.parts]
    write_manifest(folder, parts, calibration, "")
    return folder


class Told:
    def __init__(self, **keywords):
        self.pipeline = Pipeline(frozen_after_s=0, **keywords)
        for backend in self.pipeline.loaded_model.backends.values():
            backend.infer = lambda inputs, scene: np.tile(self.logits, (len(inputs["category"]), 1))

    def tell(self, category, confidence=0.9999, **values):
        self.logits = np.zeros(self.pipeline.model.taxonomy.width, np.float32)
        for name, value in ({"readable": "yes"} | values).items():
            head = self.pipeline.model.heads[category][name]
            odds = (len(head.spec.values) - 1) * confidence / (1 - confidence)
            self.logits[head.spec.outputs.start + head.spec.values.index(value)] = (
                np.log(odds) * head.calibration.temperature
            )

    def state(self, rgb, says, confidence=0.9999, stamp=None):
        self.tell("traffic_light", confidence, state=says)
        light = [Instance("traffic light", BOX)]
        results = self.pipeline.predict(rgb, light) if stamp is None else self.pipeline.process(rgb, light, stamp)
        return results[0].attributes["state"].value


def light(lamp=None, row=0, housing=(25, 25, 28), sky=(150, 180, 215)):
    rgb = np.full((120, 110, 3), sky, np.uint8)
    cv2.rectangle(rgb, BOX[:2], (BOX[2] - 1, BOX[3] - 1), housing, -1)
    for place in range(3):
        cv2.circle(rgb, (55, 35 + 25 * place), 10, lamp if lamp and place == row else (45, 45, 45), -1, cv2.LINE_AA)
    return rgb


@pytest.fixture(scope="module", params=["stated", "unstated"])
def told(request, tmp_path_factory):
    unstated = dict.fromkeys(("needs_colour", "lamps", "hold_s", "withheld"))
    return Told(
        model="glidenet" if request.param == "stated" else folder_with(tmp_path_factory.mktemp("m"), **unstated)
    )


@pytest.mark.parametrize("row", [0, 2])
@pytest.mark.parametrize("housing", [(25, 25, 28), (200, 160, 30), (25, 65, 45)])
@pytest.mark.parametrize(
    ("lamp", "allowed"), [(RED, {"red"}), (GREEN, {"green"}), (CYAN, {"green"}), (ORANGE, {"red", "yellow"})]
)
def test_wherever_the_lamp_is_only_a_state_of_its_hue_is_published(told, lamp, allowed, row, housing):
    published = {told.state(light(lamp, row, housing), says) for says in STATES} - {"unknown"}
    assert published == allowed or (housing[0] == 200 and published == allowed | {"yellow"} and lamp == RED)


@pytest.mark.parametrize(
    ("lamp", "row", "allowed"),
    [(WHITE, 2, {"red", "yellow"}), (BLUE, 2, set()), (AMBER[::-1], 1, set()), ((255, 230, 20), 1, {"yellow"})],
)
def test_green_needs_a_green_hue_and_red_may_burn_out(told, lamp, row, allowed):
    assert {told.state(light(lamp, row), says) for says in STATES} - {"unknown"} == allowed


def test_red_beside_a_green_arrow_may_be_red(told):
    rgb = cv2.arrowedLine(light(RED), (64, 85), (46, 85), GREEN, 3, tipLength=0.5)
    assert told.state(rgb, "red") == "red"
    slipped = cv2.circle(light(GREEN, 1), (55, 9), 8, RED, -1)
    assert told.state(slipped, "green") == "unknown"
    told.tell("traffic_light", state="green")
    [cut] = told.pipeline.predict(
        cv2.circle(light(GREEN, 2), (55, 58), 8, RED, -1), [Instance("traffic light", (35, 72, 75, 100))]
    )
    assert cut.attributes["state"].value == "unknown"


def test_a_yellow_lamp_before_foliage_is_not_green_and_a_red_glow_stays_red(told):
    narrow = light(AMBER, 1, sky=(60, 170, 70))
    narrow[:, BOX[0] : BOX[0] + 3] = (60, 170, 70)
    assert told.state(narrow, "green") == "unknown"
    glow = cv2.GaussianBlur(
        cv2.circle(np.full((120, 110, 3), (150, 90, 90), np.uint8), (55, 60), 12, WHITE, -1), (0, 0), 4
    )
    assert (told.state(glow, "green"), told.state(glow, "red")) == ("unknown", "red")


@pytest.mark.parametrize(
    ("lamp", "kind", "state"),
    [(WHITE, "pedestrian", "green"), (WHITE, "vehicle", "unknown"), (ORANGE, "pedestrian", "unknown")],
)
def test_a_white_lamp_may_be_green_on_a_pedestrian_light_only(told, lamp, kind, state):
    told.tell("traffic_light", state="green", kind=kind)
    assert told.pipeline.predict(light(lamp, 1), [Instance("traffic light", BOX)])[0].attributes["state"].value == state


@pytest.mark.parametrize(("stride", "state"), [(11, "green"), (2, "unknown")])
def test_a_white_figure_may_be_green_if_it_walks(told, stride, state):
    rgb = cv2.rectangle(light(), BOX[:2], BOX[2:], (20, 20, 20), -1)
    cv2.circle(rgb, (55, 40), 4, WHITE, -1)
    for start, end in (((55, 46), (55, 64)), ((55, 64), (55 - stride, 86)), ((55, 64), (55 + stride, 86))):
        cv2.line(rgb, start, end, WHITE, 4)
    assert told.state(rgb, "green") == state


@pytest.mark.parametrize(("gains", "noise"), [((1, 1, 1), 0), ((1, 1, 1), 3), ((1, 0.9, 0.95), 1)])
def test_a_grey_picture_gives_unknown_for_what_needs_colour_and_says_so(told, gains, noise):
    grey = light(RED).mean(2, keepdims=True) * gains + np.random.default_rng(0).normal(0, noise, (120, 110, 3))
    rgb = grey.clip(0, 255).astype(np.uint8)
    assert {told.state(rgb, says) for says in STATES} == {"unknown"}
    assert told.pipeline.statistics.colourless
    told.tell("vehicle", form="sedan", colour="black")
    car = told.pipeline.predict(rgb, [Instance("car", (20, 10, 100, 110))])[0].attributes
    assert (car["form"].value, car["colour"].value, car["colour"].confidence) == ("sedan", "unknown", 0)


def street(gains, paint=(200, 200, 200)):
    rgb = np.full((120, 110, 3), 110) + np.random.default_rng(0).normal(0, 4, (120, 110, 3))
    rgb[:20], rgb[10:110, 10:100] = (120, 160, 215), paint
    return (rgb * gains).clip(0, 255).astype(np.uint8), [Instance("car", (10, 10, 100, 110))]


@pytest.mark.parametrize("gains", [(0.45, 1.25, 0.5), (0.6, 1, 0.6), (0.4, 0.7, 1), (1, 0.5, 1), (1, 0.5, 0.5)])
def test_paint_is_unknown_under_a_cast_of_any_hue_but_a_track_keeps_what_it_had(told, gains):
    told.tell("vehicle", form="sedan", colour="green")
    car = told.pipeline.predict(*street(gains))[0].attributes
    assert (car["form"].value, car["colour"].value) == ("sedan", "unknown")
    told.tell("vehicle", colour="white")
    told.pipeline.reset()
    for number in range(21):
        (car,) = told.pipeline.process(*street(np.power(gains, min(number / 5, 1))), number / 10)
        told.tell("vehicle", colour="green" if number >= 4 else "white")
    assert car.attributes["colour"].value == "white"


@pytest.mark.parametrize("gains", [(1, 1, 1), (1, 0.95, 0.88)])
def test_a_car_that_fills_most_of_the_picture_is_no_cast(told, gains):
    told.tell("vehicle", colour="red")
    assert told.pipeline.predict(*street(gains, paint=(190, 20, 20)))[0].attributes["colour"].value == "red"


@pytest.mark.parametrize(("lamp", "arrow"), [(GREEN, "green"), (RED, "unknown"), (WHITE, "unknown")])
def test_a_green_arrow_needs_a_green_lamp_and_may_be_beside_a_red_one(told, lamp, arrow):
    rgb = cv2.arrowedLine(light(RED), (64, 85), (46, 85), lamp, 3, tipLength=0.5)
    told.tell("traffic_light", state="red", arrow_left="green")
    found = told.pipeline.predict(rgb, [Instance("traffic light", BOX)])[0].attributes
    assert (found["state"].value, found["arrow_left"].value) == ("red", arrow)


def test_nothing_is_published_of_what_the_gate_calls_unreadable(told):
    told.tell("traffic_light", readable="no", state="red", kind="vehicle")
    found = told.pipeline.predict(light(RED), [Instance("traffic light", BOX)])[0].attributes
    assert "readable" not in found
    assert {attribute.value for attribute in found.values()} == {"unknown"}


def test_one_small_lamp_in_a_black_night_is_colour(told):
    rgb = cv2.circle(np.zeros((2160, 3840, 3), np.uint8), (55, 35), 3, RED, -1)
    assert told.state(rgb, "red") == "red"


@pytest.mark.parametrize("min_confidence", [-1, 0.1, 0.8])
def test_only_zero_lifts_the_floors(min_confidence):
    told = Told(min_confidence=min_confidence)
    assert told.state(light(GREEN, 2), "green", 0.95) == told.state(light(), "off") == "unknown"
    assert told.state(light(GREEN, 2), "green") == "green"


def test_zero_gives_the_best_guess_that_the_hue_allows():
    told = Told(min_confidence=0)
    assert told.state(light(GREEN, 2), "green", 0.6) == "green"
    assert told.state(light(), "off") == "off"
    assert told.state(light(RED, 2), "green") == "red"


def test_a_model_that_may_say_off_needs_half_a_second_of_darkness(tmp_path):
    told = Told(model=folder_with(tmp_path, withheld=[]))
    frames = "x.x..x.........x" + "." * 12
    states = [
        told.state(light(RED if frame == "x" else None), "red" if frame == "x" else "off", stamp=number / 20)
        for number, frame in enumerate(frames)
    ]
    assert states == [{"x": "red", ".": "unknown"}[frame] for frame in frames[:-2]] + ["off"] * 2
    assert told.state(light(), "off") == "off"
    assert told.state(light(RED), "off") == "unknown"
