"""What the shipped weights must do under default settings."""

from collections import Counter

import numpy as np
import pytest

from attr_perception.cli import main
from attr_perception.datasets.coco import read_coco
from attr_perception.datasets.records import pictures_of
from attr_perception.datasets.synthetic.street import Street
from attr_perception.pictures import read_image
from attr_perception.pipeline import Instance, Pipeline


@pytest.fixture(scope="module", params=["glidenet", "vadn"])
def pipeline(request):
    return Pipeline(model=request.param)


@pytest.fixture(scope="module")
def hard_lights(data, tmp_path_factory):
    out = tmp_path_factory.mktemp("hard")
    source = str(data / "street/lights/val.json")
    assert main(["generate", "--out", str(out), "--count", "861", "--hard-lights", source]) == 0
    return read_coco(out / "val.json")


def value(pipeline, rgb, instance, name):
    return pipeline.predict(rgb, [instance])[0].attributes[name].value


def published(pipeline, records, name):
    for record in records:
        rgb = read_image(record.image)
        yield value(pipeline, rgb, record.instance(*rgb.shape[:2]), name)


def test_no_dark_loosely_boxed_red_light_is_green_and_most_are_red(pipeline, hard_lights):
    reds = [record for record in hard_lights if record.attributes["state"] == ("red",)]
    states = Counter(published(pipeline, reds, "state"))
    assert states["green"] == 0
    assert states["red"] >= 0.75 * len(reds) > 400


def test_published_sign_types_are_right(pipeline, data):
    records = read_coco(data / "street/gtsrb/val.json")[::3]
    pairs = zip(records, published(pipeline, records, "type"), strict=True)
    right = [(found,) == record.attributes["type"] for record, found in pairs if found != "unknown"]
    assert len(right) > 0.85 * len(records) and np.mean(right) >= 0.99


def test_patches_of_a_street_are_not_green_lights_or_speed_limits(pipeline, data):
    rng, states, types = np.random.default_rng(0), Counter(), Counter()
    for image in sorted({record.image for record in read_coco(data / "street/kitti/val.json")})[::4]:
        rgb = read_image(image)
        for x, y in rng.integers(0, (1150, 300), (5, 2)).tolist():
            states[value(pipeline, rgb, Instance("traffic light", (x, y, x + 18, y + 40)), "state")] += 1
            types[value(pipeline, rgb, Instance("traffic sign", (x, y, x + 36, y + 36)), "type")] += 1
    assert states["green"] == types["speed_limit"] == 0
    assert states["off"] + states["unknown"] >= 0.95 * states.total(), states
    assert types["other"] + types["unknown"] >= 0.99 * types.total(), types


def test_a_segmenters_bus_is_never_another_form(pipeline):
    rgb = Street(1280, 720).frame(4)[0]
    buses = [Instance("bus", (x, 370, x + 280, 510)) for x in range(0, 1000, 100)]
    assert {result.attributes["form"].value for result in pipeline.predict(rgb, buses)} - {"unknown"} == {"bus"}


@pytest.fixture(scope="module")
def default():
    return Pipeline()


def test_few_empty_boxes_get_any_value(default, data, tmp_path):
    source = str(data / "street/kitti/val.json")
    assert main(["generate", "--out", str(tmp_path), "--count", "200", "--seed", "7", "--empty-boxes", source]) == 0
    answered = [
        any(each.value != "unknown" for each in result.attributes.values())
        for rgb, instances in pictures_of(read_coco(tmp_path / "train.json"))
        for result in default.predict(rgb, instances.values())
    ]
    assert len(answered) == 200 and np.mean(answered) < 0.05


@pytest.fixture(scope="module")
def cars(data):
    records = read_coco(data / "street/kitti/val.json")
    return list(pictures_of([each for each in records if each.label == "vehicle"][::5]))


def test_published_headings_are_near_the_truth(default, cars):
    errors = [
        abs((int(found) - int(record.attributes["heading"][0]) + 180) % 360 - 180)
        for rgb, instances in cars
        for record, instance in instances.items()
        if (found := value(default, rgb, instance, "heading")) != "unknown"
    ]
    assert len(errors) > 100 and np.median(errors) < 7


def test_under_a_sodium_lamp_cars_are_not_yellow(default, cars):
    colours = Counter(
        value(default, (rgb * (1, 0.7, 0.25)).astype(np.uint8), instance, "colour")
        for rgb, instances in cars
        for instance in instances.values()
    )
    assert colours["yellow"] + colours["brown"] + colours["red"] <= 0.05 * colours.total(), colours
