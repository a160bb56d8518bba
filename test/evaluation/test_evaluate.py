import json
import subprocess
import sys

import cv2
import numpy as np
import pytest
from backends_support import write_model

from attr_perception.cli import main

RED_CORNER = [[10, 10, 35, 10, 35, 35, 10, 35]]


@pytest.fixture
def folder(tmp_path):
    """A blue picture with a red patch, and a model that names the colour inside the mask."""
    write_model(tmp_path / "model")
    bgr = np.random.default_rng(0).integers(0, 60, (80, 80, 3), np.uint8)
    bgr[..., 0] += 150
    bgr[10:35, 10:35] = (0, 0, 255)
    cv2.imwrite(str(tmp_path / "a.png"), bgr)
    return tmp_path


def dataset(folder, annotations, name="val.json"):
    document = {
        "categories": [{"id": 1, "name": "Lamp"}, {"id": 2, "name": "dog"}],
        "images": [{"id": 1, "file_name": "a.png"}],
        "annotations": [{"image_id": 1, "category_id": 1, "bbox": [10, 10, 60, 60]} | entry for entry in annotations],
    }
    (folder / name).write_text(json.dumps(document))
    return str(folder / name)


def command(folder, *arguments):
    return ["evaluate", "--model", str(folder / "model"), "--backend", "onnxruntime", *map(str, arguments)]


def reports(folder, *paths):
    assert main(command(folder, *paths, "--json", folder / "scores.json")) == 0
    return list(json.loads((folder / "scores.json").read_text())["datasets"].values())


def test_objects_with_masks_are_also_scored_from_their_boxes(folder, capsys):
    masked = [{"segmentation": RED_CORNER, "attributes": {"Colour": "RED"}}] * 15
    boxed = [{"bbox": [45, 45, 20, 20], "attributes": {"colour": "blue"}}] * 15
    [report] = reports(folder, dataset(folder, masked + boxed))
    assert report["attributes"]["lamp.colour"]["balanced_accuracy"] == 1
    guesses = {name: part["attributes"]["lamp.colour"]["best_guesses"] for name, part in report["breakdown"].items()}
    red, blue = {"red": {"red": 15}}, {"blue": {"blue": 15}}
    assert guesses == {
        "small": blue,
        "medium": red,
        "fill<0.35": red,
        "bright": red | blue,
        "mask input": red,
        "box input": blue | {"red": {"blue": 15}},
    }
    assert "red -> red 15; published: red 15" in capsys.readouterr().out


def test_model_labels_are_scored_apart_and_marked(folder, capsys):
    annotations = [{"attributes": {"colour": "blue"}}, {"model_labelled": {"colour": {"green": 0.7, "blue": 0.3}}}]
    [report] = reports(folder, dataset(folder, annotations))
    assert report["attributes"]["lamp.colour"]["best_guesses"] == {"blue": {"blue": 1}}
    assert report["model_labelled"]["lamp.colour"]["best_guesses"] == {"green": {"blue": 1}}
    assert "Model-labelled" in capsys.readouterr().out


def test_whatever_is_not_scored_is_counted_with_its_reason(folder):
    annotations = [
        {"attributes": {"colour": "blue", "size": "big"}},
        {"attributes": {"colour": "pink"}},
        {"category_id": 2},
        {"bbox": [200, 200, 5, 5], "attributes": {"colour": "red"}},
    ]
    [report] = reports(folder, dataset(folder, annotations))
    assert report["objects"] == 1
    reasons = "\n".join(report["not_scored"])
    assert all(text in reasons for text in ("no 'size'", "'pink' is no value", "'dog' maps to no", "outside the image"))


def test_several_datasets_are_scored_apart_and_together(folder):
    paths = [dataset(folder, [{"attributes": {"colour": value}}], f"{value}.json") for value in ("blue", "green")]
    assert [report["attributes"]["lamp.colour"]["accuracy"] for report in reports(folder, *paths)] == [1, 0, 0.5]


def test_a_dataset_that_cannot_be_scored_is_an_error(folder, capsys):
    assert main(command(folder, dataset(folder, [{"category_id": 2}]))) == 2
    assert "'dog' maps to no category" in capsys.readouterr().err
    (folder / "a.png").unlink()
    assert main(command(folder, dataset(folder, [{"attributes": {"colour": "red"}}]))) == 2
    assert "1 images are missing" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("target", "flags"),
    [
        ("old.json", []),
        ("val.json", ["--overwrite"]),
        ("a.png", ["--overwrite"]),
        ("model/model.json", ["--overwrite"]),
    ],
)
def test_nothing_is_overwritten_unasked_and_an_input_never(folder, target, flags):
    path = dataset(folder, [{"attributes": {"colour": "red"}}])
    (folder / "old.json").write_text("kept")
    before = (folder / target).read_bytes()
    assert main(command(folder, path, "--json", folder / target, *flags)) == 2
    assert (folder / target).read_bytes() == before


def test_evaluating_needs_no_torch(folder):
    program = "import sys; from attr_perception.cli import main; sys.exit(main() or 'torch' in sys.modules)"
    arguments = command(folder, dataset(folder, [{"attributes": {"colour": "red"}}]))
    assert subprocess.run([sys.executable, "-c", program, *arguments], capture_output=True).returncode == 0
