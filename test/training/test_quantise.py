import numpy as np
import pytest
from backends_support import write_model

from attr_perception.backends import onnx_runtime, selection
from attr_perception.backends.parity import differences, probe_inputs
from attr_perception.backends.selection import open_backend
from attr_perception.datasets.coco import read_coco
from attr_perception.errors import InputError
from attr_perception.model.folder import INT8_GRAPH, OBJECTS_GRAPH, Model
from attr_perception.training.export.quantise import accuracy_faults, write_quantised


@pytest.fixture(scope="module")
def quantised(data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("quantised") / "model"
    sets = [read_coco(data / f"street/{name}/train.json")[::150] for name in ("kitti", "lights", "gtsdb")]
    write_quantised(Model.load(), [record for records in sets for record in records], folder)
    return Model.load(folder).part_of["vehicle"]


@pytest.mark.skipif(onnx_runtime.processor_problem() is not None, reason="needs a processor with VNNI")
def test_the_int8_graph_is_smaller_and_close_but_onnxruntime_stays_fp32(quantised):
    assert quantised.path(INT8_GRAPH).stat().st_size < quantised.path(OBJECTS_GRAPH).stat().st_size / 2
    scene, objects = probe_inputs(quantised)
    results = []
    for name in ("onnxruntime", "onnxruntime_int8"):
        backend = open_backend(quantised, name)
        results.append(backend.infer(objects, backend.encode_scene(scene)))
    assert 0 < np.median(differences(quantised, objects["category"], *results)) < 0.2


@pytest.mark.parametrize(("problem", "expected"), [(None, "onnxruntime_int8"), ("no VNNI", "onnxruntime")])
def test_auto_takes_int8_only_on_a_processor_that_computes_it_exactly(quantised, monkeypatch, problem, expected):
    monkeypatch.setattr(selection, "gpu_problem", lambda: "no GPU")
    monkeypatch.setattr(onnx_runtime, "processor_problem", lambda: problem)
    assert open_backend(quantised).name == expected


def test_a_missing_or_damaged_int8_graph_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(onnx_runtime, "processor_problem", lambda: None)
    model = write_model(tmp_path / "model")
    with pytest.raises(InputError, match="the model has no INT8 graph"):
        open_backend(model, "onnxruntime_int8")
    model.sha256[INT8_GRAPH] = "0" * 64
    with pytest.raises(InputError, match=r"objects\.int8\.onnx is missing"):
        open_backend(model, "onnxruntime_int8")


@pytest.mark.parametrize(
    ("accuracy", "greens", "expected"),
    [
        (0.896, 0, []),
        (0.894, 0, ["it loses 0.60 points"]),
        (0.95, 1, ["it publishes a wrong 'green' for traffic_light.state more often"]),
    ],
)
def test_int8_is_refused_for_half_a_point_or_one_more_false_green(accuracy, greens, expected):
    def scores(accuracy, greens):
        published = {"red": {"red": 90, "green": greens}, "green": {"green": 100 * accuracy}}
        return {"traffic_light.state": {"balanced_accuracy": accuracy, "published": published}}

    assert accuracy_faults(Model.load(), scores(0.9, 0), scores(accuracy, greens)) == expected
