import json

import cv2
import numpy as np
import pytest

from attr_perception.cli import main
from attr_perception.datasets.coco import read_coco
from attr_perception.datasets.coco_writing import annotation_entry
from attr_perception.pictures import read_image
from attr_perception.taxonomy import street_taxonomy
from attr_perception.training.generate.canvas import Canvas
from attr_perception.training.generate.dice import Dice
from attr_perception.training.generate.lamps import DIRECTIONS, Lamp, draw_lamp


def generate(out, *more):
    return main(["generate", "--out", str(out), "--workers", "1", *map(str, more)])


def coco_of(folder, rgb, mask=None, label="thing", **fields):
    folder.mkdir()
    cv2.imwrite(str(folder / "real.png"), rgb[..., ::-1])
    document = {
        "images": [{"id": 1, "file_name": "real.png"}],
        "categories": [{"id": 1, "name": label}],
        "annotations": [annotation_entry(1, 1, 1, (0, 0, rgb.shape[1], rgb.shape[0]), mask) | fields],
    }
    (folder / "real.json").write_text(json.dumps(document))
    return folder / "real.json"


def pixels_of(record):
    rgb = read_image(record.image)
    instance = record.instance(*rgb.shape[:2])
    x0, y0, x1, y1 = map(int, instance.box)
    crop = rgb[y0:y1, x0:x1].astype(int)
    return crop.reshape(-1, 3) if instance.mask is None else crop[instance.mask]


@pytest.fixture(scope="module")
def drawn(tmp_path_factory):
    out = tmp_path_factory.mktemp("drawn")
    assert generate(out, "--count", 1000) == 0
    return read_coco(out / "train.json")


def labels_of(records, name):
    return {value for record in records for value in record.attributes.get(name, ())}


def test_every_value_of_lights_and_signs_is_drawn_and_no_other(drawn):
    signs = street_taxonomy().categories["traffic_sign"].attributes
    assert labels_of(drawn, "type") == set(signs["type"].values)
    assert labels_of(drawn, "speed_limit") <= set(signs["speed_limit"].values)
    assert len(labels_of(drawn, "speed_limit")) >= 0.9 * len(signs["speed_limit"].values)
    assert labels_of(drawn, "state") == {"red", "yellow", "green", "off"}
    assert labels_of(drawn, "kind") == {"vehicle", "pedestrian"}
    for direction in DIRECTIONS:
        assert labels_of(drawn, f"arrow_{direction}") == {"none", "red", "yellow", "green"}


def test_an_unreadable_object_has_no_other_label(drawn):
    unreadable = [record for record in drawn if "readable" in record.attributes]
    assert {record.label for record in unreadable} == {"traffic_light", "traffic_sign"}
    assert all(record.attributes == {"readable": ("no",)} and not record.soft_labels for record in unreadable)


def test_a_hidden_or_untaught_number_is_a_speed_limit_of_no_particular_value(drawn):
    unsure = [record for record in drawn if record.soft_labels]
    count = len(street_taxonomy().categories["traffic_sign"].attributes["speed_limit"].values)
    assert len(unsure) > 10
    for record in unsure:
        assert record.attributes == {"type": ("speed_limit",)}
        assert list(record.soft_labels["speed_limit"].values()) == pytest.approx([1 / count] * count, abs=1e-5)


def test_most_objects_have_a_mask_and_room_around_them_and_some_neither(drawn):
    rooms, masks = [], []
    for record in drawn:
        height, width = read_image(record.image).shape[:2]
        x0, y0, x1, y1 = record.box
        rooms.append(min(min(x0, width - x1) / (x1 - x0), min(y0, height - y1) / (y1 - y0)))
        masks.append(record.instance(height, width).mask)
    assert np.mean(np.array(rooms) >= 0.35) > 0.75
    assert np.mean(np.array(rooms) < 0.15) > 0.08
    assert 0.7 < np.mean([mask is not None for mask in masks]) < 0.9
    assert all(mask.any() for mask in masks if mask is not None)


@pytest.mark.parametrize(("direction", "axis", "sign"), [("left", 1, -1), ("right", 1, 1), ("straight", 0, -1)])
def test_an_arrow_is_widest_towards_its_direction(direction, axis, sign):
    for seed in range(20):
        glow = Canvas(2, 2)
        draw_lamp(glow, Lamp("green", direction, 0, 0, 0.9), Dice(str(seed)))
        is_lit = glow.pixels[20:76, 20:76, 1] > 200
        breadth = is_lit.sum(axis=1 - axis)[::sign]
        # A black arrow on a lit disc has no such pixels.
        assert not is_lit.any() or breadth[28:].max() > 1.5 * breadth[:14].max()


def test_no_light_is_green_while_it_shows_a_red_or_yellow_arrow(drawn):
    with_arrows = {"red": set(), "green": set()}
    for record in drawn:
        for direction in DIRECTIONS:
            state = record.attributes.get("state", ("",))[0]
            with_arrows.get(state, set()).update(record.attributes.get(f"arrow_{direction}", ()))
    assert with_arrows["green"] == {"none", "green"}
    assert {"red", "green"} <= with_arrows["red"]


def test_lamps_show_the_colour_of_their_label(drawn):
    def shares(state, sign):
        # The American walking figure is white.
        coloured = [record for record in drawn if record.attributes.get("kind") != ("pedestrian",)]
        lights = [pixels_of(record) for record in coloured if record.attributes.get("state") == (state,)]
        return np.mean([(sign * (pixels[:, 0] - pixels[:, 1])).max() > 12 for pixels in lights])

    assert shares("green", -1) > 0.98
    assert shares("red", 1) > 0.9


def test_the_seed_alone_decides_the_samples(tmp_path, drawn):
    assert generate(tmp_path / "same", "--count", 150, "--workers", 2) == 0
    assert generate(tmp_path / "other", "--count", 1, "--seed", 1) == 0
    same = [record.image.read_bytes() for record in read_coco(tmp_path / "same/train.json")]
    assert same == [record.image.read_bytes() for record in drawn[:150]]
    assert read_coco(tmp_path / "other/train.json")[0].image.read_bytes() != same[0]


def test_hard_lights_are_small_and_dark_and_keep_their_state(tmp_path):
    rgb = cv2.circle(np.full((60, 24, 3), 120, np.uint8), (12, 12), 8, (255, 30, 30), -1)
    source = coco_of(tmp_path / "real", rgb, attributes={"state": "red"})
    assert generate(tmp_path / "hard", "--count", 30, "--hard-lights", source) == 0
    records = read_coco(tmp_path / "hard/val.json")
    assert {record.attributes["degraded"][0] for record in records} == {"dark", "arrow", "with_yellow"}
    for record in records:
        pixels = pixels_of(record)
        assert record.attributes["state"] == ("red",)
        assert len(pixels) < 20 * 28
        assert np.median(pixels) < 70
        assert (pixels[:, 0] - pixels[:, 1]).max() > 20


def test_repainting_colours_the_vehicle_and_not_what_hides_it(tmp_path):
    mask = np.zeros((40, 60), bool)
    mask[:, :40] = True
    rgb = np.full((40, 60, 3), 200, np.uint8)
    source = coco_of(tmp_path / "real", rgb, mask, model_labelled={"colour": {"white": 0.9, "red": 0.1}})
    assert generate(tmp_path / "painted", "--count", 60, "--repaint", source) == 0
    strongest = {"red": 0, "green": 1, "blue": 2}
    records = [each for each in read_coco(tmp_path / "painted/train.json") if each.attributes["colour"][0] in strongest]
    assert len(records) > 10
    for record in records:
        assert pixels_of(record).mean(axis=0).argmax() == strongest[record.attributes["colour"][0]]
        assert np.abs(read_image(record.image)[:, 48:].astype(int) - 200).max() < 5


def green_light():
    return cv2.circle(np.full((90, 40, 3), 30, np.uint8), (20, 60), 14, (20, 230, 160), -1, cv2.LINE_AA)


def test_a_stencilled_lamp_keeps_its_colour_and_points_where_its_label_says(tmp_path):
    source = coco_of(tmp_path / "real", green_light(), attributes={"state": "green"})
    assert generate(tmp_path / "out", "--count", 120, "--stencil", source) == 0
    pictures = {}
    for record in read_coco(tmp_path / "out/train.json"):
        arrows = [way for way in DIRECTIONS if record.attributes[f"arrow_{way}"] == ("green",)]
        assert record.attributes["state"] == ("green",) and len(arrows) <= 1
        pictures.setdefault((*arrows, *record.attributes["kind"])[0], []).append(read_image(record.image))
    moments = {
        name: cv2.moments((np.mean(each, 0) @ (-1, 1, 0) - 100).clip(0).astype(np.float32))
        for name, each in pictures.items()
    }
    middles = {name: (each["m10"] / each["m00"] - 20, each["m01"] / each["m00"] - 60) for name, each in moments.items()}
    assert middles["left"][0] < -1 < 1 < middles["right"][0] and middles["straight"][1] < -1
    assert middles["vehicle"] == pytest.approx((0, 0), abs=1)
    assert moments["pedestrian"]["m00"] < moments["vehicle"]["m00"] / 2


@pytest.mark.parametrize(
    "labels", [{"state": "red"}, {"state": "green", "arrow_left": "green"}, {"state": "green", "kind": "pedestrian"}]
)
def test_only_a_plain_lamp_of_the_labelled_colour_is_stencilled(tmp_path, capsys, labels):
    source = coco_of(tmp_path / "real", green_light(), attributes=labels)
    assert generate(tmp_path / "out", "--stencil", source) == 2
    assert "a round lamp of that colour" in capsys.readouterr().err


def test_empty_boxes_avoid_the_objects_and_take_their_size_and_category(tmp_path):
    rgb, mask = np.zeros((500, 900, 3), np.uint8), np.zeros((500, 900), bool)
    mask[200:300, 300:500] = True
    rgb[mask] = 255
    source = coco_of(tmp_path / "real", rgb, mask, "car", bbox=[300, 200, 200, 100])
    assert generate(tmp_path / "empty", "--count", 40, "--empty-boxes", source) == 0
    for record in read_coco(tmp_path / "empty/train.json"):
        x0, y0, x1, y1 = record.box
        assert (record.label, record.attributes) == ("vehicle", {"readable": ("no",)})
        assert (x1 - x0, y1 - y0) == pytest.approx((128, 64), abs=0.2)
        assert pixels_of(record).mean() < 0.1 * 255


def test_empty_boxes_are_refused_in_crops(tmp_path, capsys):
    source = coco_of(tmp_path / "real", np.zeros((30, 30, 3), np.uint8), label="car")
    assert generate(tmp_path / "empty", "--count", 1, "--empty-boxes", source) == 2
    assert "needs whole frames" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("out", "more", "cause"),
    [
        ("real", "", "--overwrite"),
        ("real", "--overwrite --backgrounds real/real.json", "holds the input"),
        ("out", "--count 0", "--count"),
        ("out", "--fonts real", "no upright"),
        ("out", "--hard-lights real/real.json", "no object has a `state`"),
        ("out", "--repaint real/real.json", "white or grey"),
        ("out", "--empty-boxes real/real.json", "has no box of"),
        ("out", "--empty-boxes real/real.json --fonts real", "no effect"),
    ],
)
def test_a_bad_request_names_its_cause_and_writes_nothing(tmp_path, monkeypatch, capsys, out, more, cause):
    coco_of(tmp_path / "real", np.zeros((30, 30, 3), np.uint8))
    monkeypatch.chdir(tmp_path)
    assert generate(out, *more.split()) == 2
    assert cause in capsys.readouterr().err
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["real", "real.json", "real.png"]
