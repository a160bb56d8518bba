import json

import cv2
import pytest
from inputs_support import street
from pipeline_support import colour_pipeline

from attr_perception.cli import main


@pytest.fixture
def coco(tmp_path, monkeypatch):
    monkeypatch.setattr("attr_perception.commands.predict.Pipeline", colour_pipeline)
    cv2.imwrite(str(tmp_path / "street.png"), street()[0][..., ::-1])
    blue_car = {"image_id": 1, "category_id": 1, "bbox": [100, 70, 50, 40]}
    annotations = [
        {"id": 1, **blue_car, "score": 0.5, "attributes": {"occluded": False, "Colour": "__undefined__"}},
        {"id": 2, **blue_car, "attributes": {"Colour": "green"}},
        {"id": 3, **blue_car, "category_id": 2},
        {"id": 4, **blue_car, "bbox": [500, 500, 5, 5]},
        {"id": 5, **blue_car, "iscrowd": 1},
    ]
    document = {
        "info": {"description": "Straße"},
        "images": [{"id": 1, "file_name": "street.png", "licence": 3}, {"id": 2, "file_name": "no_objects.png"}],
        "categories": [{"id": 1, "name": "Car"}, {"id": 2, "name": "kite"}],
        "annotations": annotations,
    }
    (tmp_path / "in.json").write_text(json.dumps(document))
    return tmp_path / "in.json"


def predict(source, *flags):
    out = source.with_stem(f"{source.stem}_out")
    assert main(["predict", str(source), "--out", str(out), *flags]) == 0
    return json.loads(out.read_text())


def test_predictions_are_added_and_everything_else_is_kept(coco):
    before, after = json.loads(coco.read_text()), predict(coco)
    first, labelled, *untouched = after["annotations"]
    assert first["score"] == 0.5 and first["attributes"]["occluded"] is False
    assert first["attributes"]["Colour"] == "blue" and first["predicted_attributes"]["colour"]["confidence"] > 0.7
    assert (labelled["attributes"]["Colour"], labelled["predicted_attributes"]["colour"]["value"]) == ("green", "blue")
    assert untouched == before["annotations"][2:]
    assert after | {"annotations": []} == before | {"annotations": []}


def test_labels_are_replaced_only_on_request(coco):
    assert predict(coco, "--replace-labels")["annotations"][1]["attributes"]["Colour"] == "blue"


def test_a_second_run_renews_its_own_values_and_keeps_corrections(coco):
    document = predict(coco)
    car = document["annotations"][0]
    car["bbox"], car["attributes"]["form"] = [20, 60, 24, 20], "van"
    coco.write_text(json.dumps(document))
    attributes = predict(coco, "--overwrite")["annotations"][0]["attributes"]
    assert attributes == {"occluded": False, "Colour": "red", "form": "van"}


def test_the_input_is_never_the_output_and_missing_images_are_named(coco, capsys):
    assert main(["predict", str(coco), "--out", str(coco), "--overwrite"]) == 2
    (coco.parent / "street.png").unlink()
    assert main(["predict", str(coco), "--out", str(coco.parent / "out.json")]) == 2
    assert "street.png" in capsys.readouterr().err


def test_a_label_beside_the_box_is_neither_contradicted_nor_doubled(coco):
    document = json.loads(coco.read_text())
    document["annotations"] = [{"image_id": 1, "category_id": 1, "bbox": [100, 70, 50, 40], "colour": "green"}]
    coco.write_text(json.dumps(document))
    for flags, colour in (([], "green"), (["--replace-labels", "--overwrite"], "blue")):
        (car,) = predict(coco, *flags)["annotations"]
        assert car["colour"] == colour and "colour" not in car["attributes"]


def test_results_are_drawn_into_a_new_folder(coco):
    predict(coco, "--draw", str(drawn := coco.with_name("drawn")))
    (picture,) = drawn.iterdir()
    assert cv2.absdiff(cv2.imread(str(picture))[:120, :160], street()[0][..., ::-1].copy()).max() > 100
    assert main(["predict", str(coco), "--out", str(coco.with_name("other.json")), "--draw", str(drawn)]) == 2
