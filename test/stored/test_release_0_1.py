"""What users stored with release 0.1 opens whole, and what its manual imports is there.

That release (163a7b6) wrote the archive: two tiny models that it trained on drawn discs, its taxonomies, and a
recording of /attributes. The figures here are its own answers. Never write the archive again.
"""

import json
import shutil
from pathlib import Path
from pkgutil import resolve_name

import cv2
import numpy as np
import pytest

from attr_perception import cli
from attr_perception.bags.reader import Bag
from attr_perception.model.folder import Model
from attr_perception.networks.building import load_network
from attr_perception.objects import Attribute, ObjectAttributes
from attr_perception.outputs.messages import from_message
from attr_perception.pipeline import Instance, Pipeline
from attr_perception.taxonomy import Taxonomy


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stored")
    shutil.unpack_archive(Path(__file__).with_name("release_0.1.tar.xz"), folder)
    return folder


@pytest.mark.parametrize(
    ("name", "paint", "expected"),
    [
        ("glidenet", (220, 30, 30), {"colour": ("red", 1.0), "dot": ("right", 0.996)}),
        ("glidenet", (30, 30, 220), {"colour": ("blue", 1.0), "dot": ("right", 0.661)}),
        ("vadn", (220, 30, 30), {"colour": ("red", 1.0), "dot": ("left", 0.814)}),
        ("vadn", (30, 30, 220), {"colour": ("blue", 1.0), "dot": ("left", 1.0)}),
    ],
)
def test_a_model_folder_answers_as_it_did(stored, name, paint, expected):
    rgb = cv2.circle(np.full((90, 160, 3), 90, np.uint8), (80, 45), 14, paint, -1)
    pipeline = Pipeline(model=stored / name, min_confidence=0, backend="onnxruntime")
    [result] = pipeline.process(rgb, [Instance("disc", (66, 31, 95, 60))], 0.0)
    assert {key: (each.value, each.confidence) for key, each in result.attributes.items()} == {
        key: (value, pytest.approx(confidence, abs=0.005)) for key, (value, confidence) in expected.items()
    }


@pytest.mark.parametrize("name", ["glidenet", "vadn"])
def test_its_weights_fit_the_network_for_more_training(stored, name):
    assert not load_network(Model.load(stored / name).parts[0]).training


def test_its_vadn_is_built_with_the_least_score_that_its_graph_has(stored):
    assert load_network(Model.load(stored / "vadn").parts[0]).decoder.least_score == 1e-4


def test_its_taxonomies_open(stored):
    street, car = (Taxonomy.load(stored / "taxonomies" / name) for name in ("street.yaml", "car.yaml"))
    assert street.category_of("car").attributes["facing"].mirror["left"] == "right"
    assert "green" in street.category_of("traffic light").attributes["state"].values
    assert car.category_of("bicycle").attributes["Vehicle Direction"].mirror["Right Side"] == "Left Side"


def test_a_recording_of_attributes_is_read_and_replayed(stored, tmp_path):
    with Bag(stored / "attributes") as bag:
        results = [from_message(message.deserialize()) for message in bag.messages(["/attributes"])]
    assert [(result.stamp_ns, result.objects) for result in results] == [
        (stamp_ns, [ObjectAttributes(7, 19001, "traffic_light", (10, 20, 30, 60), {"state": Attribute(*state, 0)})])
        for stamp_ns, *state in [(10**9, "red", 0.75), (1_050_000_000, "unknown", 0.5), (1_100_000_000, "green", 1)]
    ]
    assert cli.main(["replay", str(stored / "attributes"), "--recorded", "--out", str(tmp_path / "out")]) == 0
    assert json.loads((tmp_path / "out" / "report.json").read_text())["frames"] == 3


@pytest.mark.parametrize(
    "name",
    [
        "errors:InputError",
        "pipeline:Pipeline",
        "training.metrics:score",
        "training.metrics_papers:vaw_metrics",
        "training.readers:flag_taxonomy",
        "training.readers:read_dataset",
    ],
)
def test_the_names_in_its_manual_import(name):
    assert callable(resolve_name(f"attr_perception.{name}"))
