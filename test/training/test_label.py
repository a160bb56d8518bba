import json
import sqlite3
from contextlib import closing

import cv2
import numpy as np
import pytest
from training_support import write_discs, write_recipe

from attr_perception.bags.writer import write_bag
from attr_perception.cli import main
from attr_perception.datasets.coco import read_coco
from attr_perception.datasets.coco_writing import annotation_entry
from attr_perception.errors import InputError
from attr_perception.objects import Instance
from attr_perception.pictures import read_image

encoder = pytest.importorskip("attr_perception.training.labelling.encoder", reason="needs the training extra")

TAXONOMY = """
categories:
  thing:
    labels: [car]
    attributes:
      paint:
        values: [red, green, blue]
        prompts: {red: a red shape., green: a green shape., blue: a blue shape.}
"""
DINO = "facebook/dinov2-small"
BOX = (0, 0, 80, 60)


@pytest.fixture(scope="module")
def teacher(tmp_path_factory):
    try:
        return encoder.Encoder(
            "google/siglip2-base-patch16-224", tmp_path_factory.mktemp("cache") / "cache.sqlite", True
        )
    except InputError as error:
        pytest.skip(str(error))


@pytest.fixture
def folder(tmp_path):
    """A red thing, mostly hidden by a blue one."""
    rgb, mask = scene()
    cv2.imwrite(str(tmp_path / "frame.png"), rgb[..., ::-1])
    (tmp_path / "taxonomy.yaml").write_text(TAXONOMY)
    sliver = np.zeros_like(mask)
    sliver[:, :10] = True
    objects = [
        (BOX, mask, {}),
        (BOX, ~mask, {}),
        (BOX, mask, {"Paint": "green"}),
        (BOX, ~mask, {"paint": ["green", "Blue"]}),
        ((0, 0, 10, 10), None, {}),
        (BOX, sliver, {}),
        (BOX, mask, {"paint": ["green", "mauve"]}),
    ]
    document = {
        "images": [{"id": 1, "file_name": "frame.png"}],
        "categories": [{"id": 1, "name": "Car"}],
        "annotations": [
            annotation_entry(number, 1, 1, box, shape) | {"attributes": attributes}
            for number, (box, shape, attributes) in enumerate(objects)
        ],
    }
    (tmp_path / "in.json").write_text(json.dumps(document))
    return tmp_path


def scene():
    mask = np.zeros((60, 80), bool)
    mask[:, :28] = True
    return np.where(mask[..., None], (220, 20, 20), (20, 40, 220)).astype(np.uint8), mask


def run(folder, *more, source="in.json", out="new/out.json"):
    paths = [folder / source, "--taxonomy", folder / "taxonomy.yaml", "--out", folder / out]
    return main(["label", *map(str, paths), *more])


def best(record):
    return max(record.soft_labels["paint"], key=record.soft_labels["paint"].get)


@pytest.mark.usefixtures("teacher")
def test_the_teacher_names_what_the_mask_shows_and_defers_to_people(folder):
    assert run(folder) == 0
    red, blue, chosen, listed, tiny, hidden, untaught = records = read_coco(folder / "new/out.json")
    assert (best(red), best(blue), best(listed)) == ("red", "blue", "blue")
    assert sum(red.soft_labels["paint"].values()) == pytest.approx(1, abs=1e-3)
    assert list(listed.soft_labels["paint"]) == ["green", "blue"]
    assert chosen.soft_labels == tiny.soft_labels == hidden.soft_labels == untaught.soft_labels == {}
    assert [record.attributes for record in records] == [record.attributes for record in read_coco(folder / "in.json")]
    assert red.image.samefile(folder / "frame.png")
    assert read_image(folder / "new/out.json.work/thing.paint.png").any()


def test_a_second_run_takes_its_embeddings_from_the_cache(teacher):
    picture = np.full((teacher.size, teacher.size, 3), 7, np.uint8)
    [first] = teacher.embed([picture])
    with closing(sqlite3.connect(teacher._cache)) as cache, cache:
        cache.execute("update embeddings set vector=?", [(-first).tobytes()])
    again, other = teacher.embed([picture, picture + 1])
    assert np.array_equal(again, -first)
    assert other @ first > 0.5


@pytest.mark.usefixtures("teacher")
def test_a_bag_becomes_labelled_frames_a_second_apart(folder):
    rgb, mask = scene()
    rgb += np.random.default_rng(0).integers(0, 20, rgb.shape, np.uint8)
    with write_bag(folder / "bag") as bag:
        for step in range(1, 6):
            bag.write_frame(step * 500_000_000, rgb, [Instance("car", BOX, mask)])
    assert run(folder, source="bag") == 0
    records = read_coco(folder / "new/out.json")
    assert [best(record) for record in records] == ["red"] * 3
    assert records[0].instance(*read_image(records[0].image).shape[:2]).mask.sum() == mask.sum()


@pytest.mark.parametrize(
    ("more", "out", "cause"),
    [
        (["--overwrite"], "in.json", "holds the input"),
        ([], "taken.json", "--overwrite"),
        (["--attributes", "size"], "out.json", "no attribute 'size' has prompts"),
    ],
)
def test_a_bad_request_names_its_cause_and_changes_nothing(folder, capsys, more, out, cause):
    (folder / "taken.json").write_text("mine")
    before = {path: path.read_bytes() for path in folder.iterdir()}
    assert run(folder, *more, out=out) == 2
    assert cause in capsys.readouterr().err
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_a_temperature_of_zero_is_refused(folder, capsys):
    with pytest.raises(SystemExit, match="2"):
        run(folder, "--temperature", "0")
    assert "--temperature" in capsys.readouterr().err


def test_every_value_needs_a_prompt(folder, capsys):
    (folder / "taxonomy.yaml").write_text(TAXONOMY.replace(", blue: a blue shape.", ""))
    assert run(folder) == 2
    assert "paint has no prompt for blue" in capsys.readouterr().err


def test_a_table_of_answers_becomes_model_labels_within_what_people_allow(folder):
    table = "\ufeffImage,id,Paint,notes\r\nframe.png,0,Red,\r\nframe.png,1,red|green|blue,dark\r\n"
    table += "frame.png,2,blue,\r\nframe.png,3,red|blue,\r\n,,,\r\n"
    (folder / "answers.csv").write_bytes(table.encode())
    assert run(folder, "--answers", str(folder / "answers.csv"), "--only-labelled") == 0
    assert {record.id: record.soft_labels["paint"] for record in read_coco(folder / "new/out.json")} == {
        0: {"red": 1},
        1: dict.fromkeys(("red", "green", "blue"), 0.3333),
        3: {"blue": 1},
    }


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("image,id,paint\nframe.png,0,pink", "row 2: paint 'pink' is not one of"),
        ("image,id,paint\nother.png,0,red", "row 2: the input has no object 0"),
        ("image;id;paint\nframe.png;0;red", "separated by commas"),
        ("image,id,paint\nframe.png,0,red,blue", "row 2 has more cells"),
        ("image,id,pain\nframe.png,0,red", "no cell holds a value of an attribute"),
    ],
)
def test_a_faulty_table_names_the_row(folder, capsys, table, cause):
    (folder / "answers.csv").write_text(table)
    assert run(folder, "--answers", str(folder / "answers.csv")) == 2
    assert cause in capsys.readouterr().err
    assert not (folder / "new/out.json").exists()


def test_examples_teach_a_linear_layer_on_dinov2(tmp_path):
    try:
        encoder.Encoder(DINO, tmp_path / "unused", needs_text=False)
    except InputError as error:
        pytest.skip(str(error))
    write_recipe(tmp_path)
    write_discs(tmp_path, "in", 12, seed=2, attributes=())
    options = ["--teacher", DINO, "--examples", str(tmp_path / "train.json"), "--attributes", "colour", "--limit", "10"]
    assert run(tmp_path, *options) == 0
    labels = [record.soft_labels.get("colour") for record in read_coco(tmp_path / "new/out.json")]
    assert [odds and max(odds, key=odds.get) for odds in labels] == ["red", "blue"] * 5 + [None] * 2
