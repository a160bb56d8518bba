import json

import cv2
import numpy as np
import pytest

from attr_perception.cli import main
from attr_perception.datasets.coco import read_coco
from attr_perception.datasets.coco_writing import annotation_entry
from attr_perception.pictures import read_image
from attr_perception.taxonomy import street_taxonomy


def generate(out, *more):
    return main(["generate", "--out", str(out), "--workers", "1", *map(str, more)])


def coco_of(folder, rgb, mask=None, **fields):
    folder.mkdir()
    cv2.imwrite(str(folder / "real.png"), rgb[..., ::-1])
    document = {
        "images": [{"id": 1, "file_name": "real.png"}],
        "categories": [{"id": 1, "name": "thing"}],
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


def test_every_value_of_lights_and_signs_is_drawn_and_no_other(drawn):
    taxonomy = street_taxonomy()
    for label in ("traffic_light", "traffic_sign"):
        for name, spec in taxonomy.categories[label].attributes.items():
            assert {value for record in drawn for value in record.attributes.get(name, ())} == set(spec.values)


def test_an_untaught_number_is_a_speed_limit_of_no_particular_value(drawn):
    untaught = [record for record in drawn if record.soft_labels]
    assert untaught
    for record in untaught:
        assert record.attributes == {"type": ("speed_limit",)}
        assert list(record.soft_labels["speed_limit"].values()) == pytest.approx([1 / 13] * 13, abs=1e-5)


def test_each_object_has_a_mask_and_room_around_it(drawn):
    for record in drawn:
        height, width = read_image(record.image).shape[:2]
        x0, y0, x1, y1 = record.box
        assert min(x0, width - x1) >= 0.35 * (x1 - x0)
        assert min(y0, height - y1) >= 0.35 * (y1 - y0)
        assert record.instance(height, width).mask.any()


def test_lamps_show_the_colour_of_their_label(drawn):
    def shares(state, sign):
        lights = [pixels_of(record) for record in drawn if record.attributes.get("state") == (state,)]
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
    assert generate(tmp_path / "painted", "--count", 40, "--repaint", source) == 0
    strongest = {"red": 0, "green": 1, "blue": 2}
    records = [each for each in read_coco(tmp_path / "painted/train.json") if each.attributes["colour"][0] in strongest]
    assert len(records) > 10
    for record in records:
        assert pixels_of(record).mean(axis=0).argmax() == strongest[record.attributes["colour"][0]]
        assert np.abs(read_image(record.image)[:, 48:].astype(int) - 200).max() < 5


@pytest.mark.parametrize(
    ("out", "more", "cause"),
    [
        ("real", "", "--overwrite"),
        ("real", "--overwrite --backgrounds real/real.json", "holds the input"),
        ("out", "--count 0", "--count"),
        ("out", "--fonts real", "no upright"),
        ("out", "--hard-lights real/real.json", "no object has a `state`"),
        ("out", "--repaint real/real.json", "white or grey"),
    ],
)
def test_a_bad_request_names_its_cause_and_writes_nothing(tmp_path, monkeypatch, capsys, out, more, cause):
    coco_of(tmp_path / "real", np.zeros((30, 30, 3), np.uint8))
    monkeypatch.chdir(tmp_path)
    assert generate(out, *more.split()) == 2
    assert cause in capsys.readouterr().err
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["real", "real.json", "real.png"]
