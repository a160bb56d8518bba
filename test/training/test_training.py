import copy
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch
import yaml
from safetensors.torch import load_file
from training_support import SMALL_GLIDENET, TAXONOMY, write_discs, write_recipe

import attr_perception.training
from attr_perception.cli import main
from attr_perception.datasets.coco import read_coco
from attr_perception.errors import InputError
from attr_perception.model.crops import Preprocessing
from attr_perception.model.folder import Model
from attr_perception.pictures import read_image
from attr_perception.pipeline import Pipeline
from attr_perception.taxonomy import Taxonomy, street_taxonomy
from attr_perception.training.data.batches import Samples
from attr_perception.training.data.packing import Pack, write_pack
from attr_perception.training.distillation import blend
from attr_perception.training.recipe import Augmentation, Dataset, read_recipes
from attr_perception.training.runs import Run

COMMAND = [sys.executable, "-m", "attr_perception"]
ONE_THREAD = os.environ | {"OMP_NUM_THREADS": "1"}


def train_arguments(recipe, name="run"):
    return ["train", str(recipe), "--out", str(recipe.parent / name), "--accelerator", "cpu", "--workers", "0"]


def train_and_export(recipe):
    assert main(train_arguments(recipe)) == 0
    assert main(["export", str(recipe.parent / "run"), "--out", str(recipe.parent / "model")]) == 0
    return recipe.parent / "model"


def answers(model, coco):
    pipeline = Pipeline(model=str(model), min_confidence=0)
    for record in read_coco(coco):
        rgb = read_image(record.image)
        yield record, pipeline.predict(rgb, [record.instance(*rgb.shape[:2])])[0].attributes


def accuracy(model, name):
    results = list(answers(model, model.parent / "val.json"))
    return np.mean([(found[name].value,) == record.attributes[name] for record, found in results])


@pytest.fixture(scope="module")
def glidenet(tmp_path_factory):
    return train_and_export(write_recipe(tmp_path_factory.mktemp("glidenet")))


def test_a_trained_glidenet_reads_new_pictures(glidenet):
    assert accuracy(glidenet, "colour") >= 0.9
    assert accuracy(glidenet, "dot") >= 0.9
    assert list((glidenet.parent / "run" / "tensorboard").glob("events.*"))


def test_what_was_never_taught_is_not_published(glidenet):
    assert list(next(answers(glidenet, glidenet.parent / "val.json"))[1]) == ["colour", "dot"]
    assert list(json.loads((glidenet / "model.json").read_text())["calibration"]["disc"]["colour"]["thresholds"]) == [
        "red",
        "blue",
    ]


def test_a_trained_vadn_reads_new_pictures(glidenet, tmp_path):
    (tmp_path / "glove.txt").write_text("red 1 0\nblue 0.8 0.2\nleft 0 1\nright 0.2 0.9\n")
    recipe = write_recipe(
        tmp_path,
        network={"name": "vadn", "crop_size": 32, "backbone": "mobilenetv4_conv_small", "level": 2, "roi_size": 4},
        word_vectors="glove.txt",
        teacher={"run": str(glidenet.parent / "run"), "categories": ["disc"], "lend_backbone": True},
        epochs=60,
    )
    model = train_and_export(recipe)
    assert min(accuracy(model, "colour"), accuracy(model, "dot")) >= 0.9


def test_a_trained_classifier_reads_new_pictures(tmp_path):
    network = {"name": "classifier", "crop_size": 32, "backbone": "mobilenetv4_conv_small_050"}
    assert accuracy(train_and_export(write_recipe(tmp_path, network=network)), "colour") >= 0.9


def test_a_student_with_another_crop_learns_from_its_teacher_what_hardly_any_label_shows(glidenet, tmp_path):
    recipe = write_recipe(
        tmp_path,
        network=SMALL_GLIDENET | {"aspect": 1.5, "margin": 0.2},
        train=[{"path": "bare.json"}, {"path": "train.json", "weight": 1e-6}],
        teacher={"model": str(glidenet), "blend": 0.3},
        stage1_epochs=0,
        epochs=20,
    )
    write_discs(tmp_path, "bare", 32, seed=5, attributes=())
    model = train_and_export(recipe)
    assert min(accuracy(model, "colour"), accuracy(model, "dot")) >= 0.9


@pytest.mark.parametrize(
    ("changes", "teacher", "cause"),
    [
        ({"taxonomy": {"categories": {"disc": TAXONOMY["categories"]["disc"]}}}, {}, "needs this recipe's attributes"),
        ({}, {"model": "glidenet"}, "either `run` or `model`"),
        ({"categories": ["disc"]}, {"categories": ["lamp"]}, "has no category to teach"),
        ({}, {"categories": ["plate"]}, "teacher.categories"),
    ],
)
def test_a_teacher_that_does_not_fit_is_refused(glidenet, tmp_path, capsys, changes, teacher, cause):
    recipe = write_recipe(tmp_path, teacher={"run": str(glidenet.parent / "run")} | teacher, **changes)
    assert main(train_arguments(recipe)) == 2
    assert cause in capsys.readouterr().err


def test_a_blended_crop_is_mostly_itself_within_its_category_and_loses_its_labels():
    torch.manual_seed(0)
    category = torch.randint(2, (200,))
    batch = {"crops": torch.arange(200.0).view(-1, 1, 1, 1), "category": category, "target": torch.ones(200, 2, 3)}
    blended = blend(batch, (torch.arange(200) > 50).float())
    shift = (batch["crops"] - blended["crops"]).flatten()
    expected = (torch.arange(200) > 50) & (category == category.roll(1))
    assert torch.equal(shift > 0, expected) and shift.max() <= 0.5
    assert torch.equal(blended["target"].flatten(1).any(1), ~expected)


def test_a_datasets_min_pixels_leaves_out_smaller_boxes(tmp_path):
    path = write_discs(tmp_path, "discs", 3)
    assert [len(Dataset(path=path, min_pixels=least).read()) for least in (29 * 29, 29 * 29 + 1)] == [3, 0]


def test_a_model_labels_what_it_sees_alike_in_the_mirror(glidenet, tmp_path):
    source = write_discs(tmp_path, "bare", 16, seed=5, attributes=())
    arguments = [source, "--taxonomy", glidenet / "taxonomy.yaml", "--model", glidenet, "--out", tmp_path / "out.json"]
    assert main(["label", *map(str, arguments), "--min-probability", "0.7"]) == 0
    odds = {record.id: record.soft_labels.get("dot") for record in read_coco(tmp_path / "out.json")}
    right = [each[("left", "right")[number // 2 % 2]] >= 0.7 for number, each in odds.items() if each]
    assert len(right) >= 12 and all(right)


def test_parts_are_trained_one_by_one_and_answer_as_one_model(tmp_path, capsys):
    number = {"range": [-1, 1], "step": 0.5, "tolerance": 0.5, "decimals": 1, "mirror_negates": True}
    colour = {"values": ["red", "blue"]}
    categories = {"disc": {"attributes": {"colour": colour}}, "plate": {"attributes": {"shift": {"number": number}}}}
    parts = {"discs": {"categories": ["Disc"]}, "plates": {"categories": ["plate"]}}
    parts["plates"]["network"] = SMALL_GLIDENET | {"aspect": 1.5, "scene": "none"}
    recipe = write_recipe(tmp_path, {"categories": categories}, parts=parts, stage1_epochs=0)
    for path in (tmp_path / "train.json", tmp_path / "val.json"):
        document = json.loads(path.read_text())
        document["categories"].append({"id": 2, "name": "plate"})
        document["annotations"] += [
            each | {"category_id": 2, "attributes": {"shift": {"left": -0.7, "right": 0.7}[each["attributes"]["dot"]]}}
            for each in document["annotations"]
        ]
        path.write_text(json.dumps(document))
    assert main([*train_arguments(recipe), "--parts", "plates"]) == 0
    assert [path.parent.name for path in tmp_path.glob("run/*/trained.safetensors")] == ["plates"]
    assert main(["export", str(tmp_path / "run"), "--out", str(tmp_path / "model")]) == 2
    model = train_and_export(recipe)
    assert [part.preprocessing.crop_shape for part in Model.load(model).parts] == [(32, 32), (32, 48)]
    scores = tmp_path / "scores.json"
    assert main(["evaluate", str(tmp_path / "val.json"), "--model", str(model), "--json", str(scores)]) == 0
    [report] = json.loads(scores.read_text())["datasets"].values()
    assert report["attributes"]["disc.colour"]["accuracy"] >= 0.9
    assert report["attributes"]["plate.shift"]["accuracy"] >= 0.9
    assert report["attributes"]["plate.shift"]["median_error"] < 0.2
    assert "median error" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("parts", "cause"),
    [
        ({"a": {}}, "needs `categories`"),
        ({"a": {"categories": ["disc"], "licence": "mine"}}, "takes no"),
        ({"a": {"categories": ["disc"]}, "b": {"categories": ["DISC"]}}, "'disc' is given twice"),
        ({"a": {"categories": ["tree"]}}, "'tree' is not one of"),
        ({"../a": {"categories": ["disc"]}}, "parts"),
    ],
)
def test_faulty_parts_are_refused(tmp_path, capsys, parts, cause):
    assert main(train_arguments(write_recipe(tmp_path, parts=parts))) == 2
    assert cause in capsys.readouterr().err


def test_adding_an_attribute_leaves_the_others_as_they_were(glidenet, tmp_path):
    taxonomy = copy.deepcopy(TAXONOMY)
    disc = taxonomy["categories"]["disc"]
    disc["attributes"] = {"warm": {"values": ["yes", "no"]}, **disc["attributes"]}
    recipe = write_recipe(
        tmp_path, taxonomy, ["warm"], network={}, start_from=str(glidenet), stage1_epochs=0, epochs=10
    )
    model = train_and_export(recipe)
    assert accuracy(model, "warm") >= 0.9
    for (_, before), (_, after) in zip(
        answers(glidenet, tmp_path / "val.json"), answers(model, tmp_path / "val.json"), strict=True
    ):
        for name in ("colour", "dot"):
            assert (after[name].value, after[name].confidence) == (
                before[name].value,
                pytest.approx(before[name].confidence, abs=1e-5),
            )


def test_labels_for_some_values_do_not_make_the_default_model_forget_the_others(data, tmp_path, capsys):
    document = json.loads((data / "street/lights/train.json").read_text())
    lights = [each for each in document["annotations"] if each["attributes"]["state"] != "yellow"][::19]
    for each in lights:
        each["attributes"]["go"] = each["attributes"]["state"] == "green"
    (tmp_path / "train.json").write_text(json.dumps(document | {"annotations": lights}))
    taxonomy = copy.deepcopy(street_taxonomy().document)
    taxonomy["categories"]["traffic_light"]["flags"] = ["go"]
    (tmp_path / "taxonomy.yaml").write_text(yaml.safe_dump(taxonomy, sort_keys=False))
    datasets = [{"path": "train.json", "images": str(data / "street/lights")}]
    recipe = {"taxonomy": "taxonomy.yaml", "start_from": "glidenet", "train": datasets, "val": datasets, "epochs": 3}
    (tmp_path / "recipe.yaml").write_text(yaml.safe_dump(recipe | {"learning_rate": 0.01}))
    model = train_and_export(tmp_path / "recipe.yaml")
    assert "traffic_light.state: stays as it is" in capsys.readouterr().out
    parent, child = Pipeline(), Pipeline(model=model)
    for record in read_coco(data / "street/lights/val.json")[::4]:
        rgb = read_image(record.image)
        before, after = (each.predict(rgb, [record.instance(*rgb.shape[:2])])[0].attributes for each in (parent, child))
        assert (after["state"].value, "go" in after) == (before["state"].value, True)
        assert after["state"].confidence == pytest.approx(before["state"].confidence, abs=1e-4)
    for category, heads in parent.model.heads.items():
        assert all(child.model.heads[category][name].calibration == head.calibration for name, head in heads.items())


@pytest.mark.parametrize(
    ("values", "freeze", "cause"),
    [(["red", "blue"], False, "disc.dot would forget"), (["red", "green"], True, "lacks blue")],
)
def test_a_recipe_that_would_forget_is_refused(glidenet, tmp_path, capsys, values, freeze, cause):
    taxonomy = copy.deepcopy(TAXONOMY)
    taxonomy["categories"]["disc"]["attributes"]["colour"]["values"] = values
    recipe = write_recipe(tmp_path, taxonomy, [], network={}, start_from=str(glidenet), freeze=freeze)
    assert main(train_arguments(recipe)) == 2
    assert cause in capsys.readouterr().err


@pytest.mark.parametrize(
    ("changes", "cause"),
    [({"order": "frequency"}, "`order` has no effect"), ({"network": {"name": "vadn", "max_length": 2}}, "at least 3")],
)
def test_a_key_that_cannot_work_is_refused(tmp_path, capsys, changes, cause):
    assert main(train_arguments(write_recipe(tmp_path, **changes))) == 2
    assert cause in capsys.readouterr().err


def test_a_pack_is_cut_again_when_a_picture_changes(tmp_path):
    recipe = read_recipes(write_recipe(tmp_path))[""]
    run, records = Run.start(tmp_path / "run", recipe, Taxonomy(TAXONOMY)), recipe.train[0].read()[:1]
    patches = []
    for _ in range(2):
        pack = run.pack(records, Preprocessing(32, 0, 16, 1))
        patches.append(pack.picture(pack.objects[0].patch))
        cv2.imwrite(str(records[0].image), np.zeros((90, 160, 3), np.uint8))
    assert patches[0].any() and not patches[1].any()


def test_a_killed_run_resumes_to_the_weights_of_one_that_was_not(tmp_path):
    recipe = write_recipe(tmp_path, epochs=30, checkpoint_steps=7)
    killed = subprocess.Popen(COMMAND + train_arguments(recipe, "killed"), env=ONE_THREAD)
    while not (tmp_path / "killed" / "last.ckpt").exists():
        assert killed.poll() is None
        time.sleep(0.02)
    killed.kill()
    assert killed.wait() == -signal.SIGKILL
    assert main(["export", str(tmp_path / "killed"), "--out", str(tmp_path / "model")]) == 2
    done = torch.load(tmp_path / "killed" / "last.ckpt")["global_step"]
    resumed = subprocess.run(
        COMMAND + train_arguments(recipe, "killed"), env=ONE_THREAD, capture_output=True, text=True
    )
    assert f"Resuming from step {done}" in resumed.stderr
    subprocess.run(COMMAND + train_arguments(recipe, "whole"), env=ONE_THREAD, check=True)
    ours, whole = (load_file(tmp_path / name / "trained.safetensors") for name in ("killed", "whole"))
    torch.testing.assert_close(ours, whole, rtol=0, atol=0)


def test_two_processes_share_the_steps(tmp_path):
    recipe = write_recipe(tmp_path, epochs=4, checkpoint_steps=3)
    subprocess.run([*COMMAND, *train_arguments(recipe), "--devices", "2"], env=ONE_THREAD, check=True, timeout=600)
    assert torch.load(tmp_path / "run" / "last.ckpt")["global_step"] == (2 + 4) * 32 // (2 * 16)
    assert all(tensor.isfinite().all() for tensor in load_file(tmp_path / "run" / "trained.safetensors").values())


def test_nothing_is_overwritten_unasked(glidenet, tmp_path, capsys):
    other = write_recipe(tmp_path, epochs=1)
    assert main(["train", str(other), "--out", str(glidenet.parent / "run")]) == 2
    assert main(["train", str(other), "--out", str(tmp_path)]) == 2
    assert main(["export", str(glidenet.parent / "run"), "--out", str(glidenet)]) == 2
    errors = capsys.readouterr().err
    assert all(cause in errors for cause in ("another recipe", "not a training run", "--overwrite"))


def test_the_check_reports_counts_unknown_values_and_missing_images(tmp_path, capsys):
    assert main(["train", str(write_recipe(tmp_path, attributes=["colour"])), "--check"]) == 2
    assert "disc.dot cannot be learnt: the training data has no label" in capsys.readouterr().err
    recipe = write_recipe(tmp_path, {"categories": {"disc": {"attributes": {"colour": {"values": ["red", "blue"]}}}}})
    assert main(["train", str(recipe), "--check"]) == 0
    assert "disc.colour: red 16, blue 16" in capsys.readouterr().out
    train = tmp_path / "train.json"
    train.write_text(train.read_text().replace('"red"', '"crimson"', 2).replace('"blue"', '"BLUE"'))
    (tmp_path / "train3.png").unlink()
    assert main(["train", str(recipe), "--check"]) == 2
    report = capsys.readouterr().err
    assert all(text in report for text in ("blue 16", "disc.colour = 'crimson' 2", "images are missing", "train3.png"))


def test_a_recipe_as_people_type_it_equals_a_clean_one(tmp_path):
    (tmp_path / "clean.yaml").write_text("train: [{path: a.json}]\nlearning_rate: 0.001\naugment: {enabled: false}\n")
    typed = "\ufeffTrain:\r\n- Path: a.json\r\n  format: COCO\r\nlearning-rate: 1e-3\r\naugment: {enabled: Off}\r\n"
    (tmp_path / "typed.yaml").write_bytes(typed.encode())
    assert read_recipes(tmp_path / "typed.yaml") == read_recipes(tmp_path / "clean.yaml")


@pytest.mark.parametrize(
    ("text", "cause"),
    [("epoch: 3", "'epoch' is not one of"), ("batch_size: many", "batch_size"), ("taxonomy: $NOT_SET/a", "not set")],
)
def test_a_faulty_recipe_names_the_place(tmp_path, text, cause):
    (tmp_path / "recipe.yaml").write_text(f"train: [{{path: a.json}}]\n{text}\n")
    with pytest.raises(InputError, match=f"recipe.yaml.*{cause}"):
        read_recipes(tmp_path / "recipe.yaml")


def test_every_shipped_recipe_loads(monkeypatch):
    for name in ("STREET", "MORE", "DERIVED", "MINE", "VAW", "VISUAL_GENOME", "CUB", "CITYSCAPES_DATASET"):
        monkeypatch.setenv(name, "/data")
    recipes = [
        recipe
        for path in (Path(attr_perception.training.__file__).parent / "recipes").glob("*.yaml")
        for recipe in read_recipes(path).values()
    ]
    assert len(recipes) >= 7
    assert all(
        Taxonomy.load(recipe.taxonomy).width
        for recipe in recipes
        if recipe.taxonomy and recipe.taxonomy.parts[1] != "data"
    )


def test_mirroring_swaps_left_and_right_with_the_picture(tmp_path):
    write_recipe(tmp_path)
    preprocessing = Preprocessing(SMALL_GLIDENET["crop_size"], 0, 16, 1)
    write_pack(read_coco(tmp_path / "train.json")[:1], preprocessing, tmp_path / "pack.npz")
    samples, rng = (
        Samples([(Pack(tmp_path / "pack.npz"), 1)], Taxonomy(TAXONOMY), preprocessing),
        np.random.default_rng(0),
    )
    seen = set()
    for _ in range(60):
        sample = samples.augmented(0, Augmentation(), rng)
        whiteness = sample["crops"].min(2)[10:22].mean(0)
        seen.add((bool(whiteness[4:16].mean() > whiteness[16:28].mean()), bool(sample["target"][0, 3])))
    assert seen == {(True, True), (False, False)}
