import json

import pytest
import torch
from footage_support import pictures, write_video, write_yolo
from replay_support import lines

from attr_perception.cli import main
from attr_perception.evaluation.changes import Changes
from attr_perception.evaluation.guard import guarded_objections, objections
from attr_perception.model.folder import Model
from attr_perception.taxonomy import street_taxonomy
from attr_perception.training.adapting import better_logits

STATE, FACING = "traffic_light.state", "vehicle.facing"


def run(*words):
    return main(list(map(str, words)))


def results(key, answers):
    return [{"image": "a", "box": [at] * 4, "track": at, "answers": {key: each}} for at, each in enumerate(answers)]


def test_one_more_red_light_called_green_is_an_objection():
    before, after = (results(STATE, [[first, "red"], *[["red", "red"]] * 999]) for first in ("unknown", "green"))
    assert "wrongly `green` 1 times" in next(guarded_objections("set", before, after, street_taxonomy()))
    assert not list(guarded_objections("set", after, after, street_taxonomy()))


@pytest.mark.parametrize(
    ("before", "right", "wrong", "objected"),
    [("unknown", 380, 20, False), ("unknown", 300, 100, True), ("left", 360, 0, True), ("left", 398, 0, False)],
)
def test_new_answers_may_bring_some_mistakes_but_right_ones_may_not_be_lost(before, right, wrong, objected):
    changes, after = Changes(), ["left"] * right + ["right"] * wrong + ["unknown"] * (400 - right - wrong)
    changes.add_results("set", *(results(FACING, [[v, "left"] for v in own]) for own in ([before] * 400, after)), {})
    assert bool(list(objections(changes, street_taxonomy()))) == objected


@pytest.mark.parametrize(
    ("category", "attribute", "with_cast", "taught_by_the_cast"),
    [
        ("vehicle", "facing", 0.5, False),
        ("vehicle", "colour", 0.5, True),
        ("vehicle", "colour", 9, False),
        ("traffic_light", "state", 9, True),
        ("traffic_light", "arrow_left", 9, True),
    ],
)
def test_taking_a_cast_out_makes_no_colour_surer_and_changes_no_lamp(
    category, attribute, with_cast, taught_by_the_cast
):
    taxonomy = street_taxonomy()
    own = taxonomy.categories[category]
    outputs = own.attributes[attribute].outputs
    plain, cast = torch.zeros(2, 1, taxonomy.width)
    plain[0, outputs.start], cast[0, outputs.start + 1] = 3, with_cast
    taught = better_logits(plain, cast, torch.tensor([own.index]), taxonomy)
    assert taught[0, outputs].tolist() == (cast if taught_by_the_cast else plain)[0, outputs].tolist()


@pytest.fixture(scope="module")
def corrected(tmp_path_factory):
    """The manual's first two steps. The person finds that the blue box is a van seen from behind."""
    folder = tmp_path_factory.mktemp("loop")
    replay = [
        "replay",
        write_video(folder / "clip.mp4", list(pictures())),
        "--detect",
        write_yolo(folder / "yolo.onnx"),
    ]
    assert run(*replay, "--out", folder / "first", "--to-label", 300) == 0
    document = json.loads((folder / "first/to_label.json").read_text())
    car = next(each for each in document["annotations"] if each["category_id"] == 1)
    document["annotations"] = [
        car | {"id": at, "track": at, "attributes": {"form": "van", "facing": "back"}} for at in range(1, 31)
    ]
    (folder / "corrected.json").write_text(json.dumps(document))
    return folder, replay


def test_a_correction_is_learnt_and_other_parts_stay_as_they_are(corrected):
    folder, replay = corrected
    model = folder / "model"
    assert run("finetune", folder / "corrected.json", "--images", folder / "first", "--out", model, "--steps", 25) == 0
    assert run(*replay, "--out", folder / "second", "--model", model) == 0
    assert run("compare", folder / "first", folder / "second", "--out", folder / "changes") == 0
    before, after = (lines(folder / name)[-1]["objects"][0]["attributes"] for name in ("first", "second"))
    assert (before["form"]["value"], after["form"]["value"]) == ("unknown", "van")
    old, new = Model.load().sha256, Model.load(model).sha256
    assert [name for name in old if "weights" in name and old[name] != new[name]] == ["vehicles.weights.safetensors"]


def test_lights_are_also_checked_on_drawn_ones_and_an_objection_leaves_no_model(corrected, monkeypatch, capsys):
    folder, _ = corrected
    document = json.loads((folder / "corrected.json").read_text())
    for each in document["annotations"]:
        each |= {"category_id": 4, "bbox": [20, 4, 16, 32], "attributes": {"kind": "pedestrian"}}
        del each["predicted_attributes"]
    (folder / "first/lights.json").write_text(json.dumps(document))
    monkeypatch.setattr("attr_perception.training.finetuning.DRAWN", 40)
    monkeypatch.setattr("attr_perception.commands.finetune.objections", lambda *_: ["it is worse"])
    assert run("finetune", folder / "first/lights.json", "--out", folder / "worse", "--steps", 2) == 1
    printed = capsys.readouterr().out
    assert "drawn; A is the parent" in printed and "it is worse" in printed and not (folder / "worse").exists()


def test_vadn_is_fine_tuned_beside_other_cameras_pictures(corrected, monkeypatch):
    folder, _ = corrected
    monkeypatch.setattr("attr_perception.training.finetuning.DRAWN", 40)
    # Whether two steps pass the guard is chance.
    monkeypatch.setattr("attr_perception.commands.finetune._compare", lambda *_: [])
    words = ["--images", folder / "first", "--unlabelled", folder / "first/to_label.json", "--steps", 2]
    assert run("finetune", folder / "corrected.json", "--model", "vadn", "--out", folder / "vadn", *words) == 0
    tuned, parent = (Model.load(each).sha256["vehicles.weights.safetensors"] for each in (folder / "vadn", "vadn"))
    assert tuned != parent


def test_a_file_that_nobody_corrected_is_refused(corrected, capsys):
    folder, _ = corrected
    assert run("finetune", folder / "first/to_label.json", "--out", folder / "none") == 2
    assert "nobody changed" in capsys.readouterr().err
