import dataclasses
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import onnx
import pytest
from backends_support import COLOURS, COUNTS, sealed, write_model

from attr_perception.backends import onnx_runtime, selection
from attr_perception.backends.parity import (
    PROBES,
    PROBES_FILE,
    ParityError,
    check_parity,
    require_agreement,
    store_probes,
)
from attr_perception.backends.selection import open_backend
from attr_perception.errors import InputError
from attr_perception.model.crops import object_inputs, scene_inputs
from attr_perception.model.folder import OBJECTS_GRAPH, Model
from attr_perception.objects import Instance


@pytest.fixture
def part(tmp_path):
    return write_model(tmp_path / "model")


@pytest.fixture
def no_gpu(monkeypatch):
    monkeypatch.setattr(selection, "gpu_problem", lambda: "no NVIDIA driver is installed")


@pytest.mark.parametrize("count", COUNTS)
def test_any_number_of_objects_comes_back_in_order(part, count, monkeypatch):
    monkeypatch.setattr(onnx_runtime, "CHUNK_PIXELS", 4 * 16 * 16)
    rgb = np.repeat(np.eye(3, dtype=np.uint8) * 255, 20, 0)[None].repeat(20, 0)
    instances = [Instance("lamp", (index % 3 * 20 + 2, 2, index % 3 * 20 + 18, 18)) for index in range(count)]
    backend = open_backend(part, "ONNXRuntime")
    scene = backend.encode_scene(scene_inputs(rgb, [], part.preprocessing))
    logits = backend.infer(object_inputs(rgb, instances, [0] * count, part.preprocessing), scene)
    assert logits.shape == (count, 5)
    assert logits.argmax(1).tolist() == [index % len(COLOURS) for index in range(count)]


def test_auto_says_what_it_took_and_why(part, no_gpu, caplog):
    with caplog.at_level("INFO", "attr_perception"):
        assert open_backend(part).name == "onnxruntime"
    assert "onnxruntime on the CPU (no NVIDIA driver" in caplog.text


@pytest.mark.skipif(selection.gpu_problem() is None, reason="needs a machine without a GPU")
def test_auto_imports_nothing_heavy_without_a_gpu(part):
    program = (
        "import sys; from attr_perception.backends.selection import open_backend;"
        "from attr_perception.model.folder import Model;"
        "open_backend(Model.load(sys.argv[1]).parts[0]);"
        "print({'torch', 'onnx', 'tensorrt', 'tensorrt_rtx', 'cuda.bindings'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program, part.folder], text=True) == "set()\n"


@pytest.mark.parametrize("name", selection.GPU_BACKENDS)
def test_a_named_backend_that_cannot_run_says_why(part, no_gpu, name):
    with pytest.raises(InputError, match=f"backend '{name}' cannot run: no NVIDIA driver"):
        open_backend(part, name)


def test_a_misspelt_backend_lists_the_choices(part):
    with pytest.raises(
        InputError, match="'tensorflow' is not one of auto, onnxruntime, onnxruntime_int8, tensorrt, torch"
    ):
        open_backend(part, "tensorflow")


def test_a_graph_cannot_read_another_file(part, monkeypatch):
    path = part.folder / OBJECTS_GRAPH
    onnx.save(onnx.load(path), path, save_as_external_data=True, location="other.bin", size_threshold=0)
    monkeypatch.chdir(part.folder)
    with pytest.raises(InputError, match=r"objects\.onnx refers to data in another file"):
        open_backend(sealed(part.folder), "onnxruntime")


def test_a_graph_with_a_custom_operator_is_refused_by_name(part):
    graph = onnx.load(part.folder / OBJECTS_GRAPH)
    graph.graph.node[-1].domain = "custom"
    graph.opset_import.add(domain="custom", version=1)
    onnx.save(graph, part.folder / OBJECTS_GRAPH)
    with pytest.raises(InputError, match=r"objects\.onnx cannot be loaded.*custom"):
        open_backend(sealed(part.folder), "onnxruntime")


def test_the_parity_check_notices_a_fault_that_only_tiny_masks_show(part):
    class OverflowsOnTinyMasks(onnx_runtime.OnnxRuntimeBackend):
        def infer(self, inputs, scene):
            is_tiny = inputs["masks"].sum((1, 2)) <= 2
            return np.where(is_tiny[:, None], np.nan, super().infer(inputs, scene))

    check_parity(part, open_backend(part, "onnxruntime"))
    with pytest.raises(ParityError, match="not finite"):
        check_parity(part, OverflowsOnTinyMasks(part))


def test_only_vadn_is_excused_a_near_tie_and_only_one(part):
    vadn = dataclasses.replace(part, network={"decoder": "sequence"})
    one, two = (np.where(np.arange(PROBES) < count, 0.3, 0.01) for count in (1, 2))
    require_agreement(vadn, one)
    for network, gaps in ((vadn, two), (part, one)):
        with pytest.raises(ParityError, match=r"by 0\.300"):
            require_agreement(network, gaps)


def test_stored_probes_check_a_backend_without_onnx_runtime(part, monkeypatch):
    store_probes(part)
    part, backend = Model.load(part.folder).parts[0], open_backend(part, "onnxruntime")
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    check_parity(part, backend)
    monkeypatch.setattr(
        backend, "infer", lambda inputs, scene: np.tile(np.float32([9, 0, 0, 0, 0]), (len(inputs["crops"]), 1))
    )
    with pytest.raises(ParityError):
        check_parity(part, backend)


@pytest.mark.parametrize("name", ["glidenet", "vadn"])
def test_a_shipped_model_agrees_with_its_stored_probes(name):
    for part in Model.load(name).parts:
        assert part.checksum(PROBES_FILE)
        check_parity(part, open_backend(part, "onnxruntime"))


@pytest.mark.parametrize(
    ("backend", "packages", "remedy"),
    [
        ("tensorrt", {"tensorrt_cu13": "10.14", "cuda-bindings": "13.0"}, "`tensorrt-cu12` and `cuda-bindings==12.*`"),
        ("tensorrt", {"tensorrt_cu12": "10.14", "cuda-bindings": "13.0"}, "cuda-bindings==12.*"),
        ("tensorrt", {"tensorrt_cu12": "10.14", "cuda-bindings": "12.9"}, None),
        ("torch", {"nvidia-cuda-runtime": "13.0.96"}, "a CUDA 12 build of torch"),
        ("torch", {"nvidia-cuda-runtime-cu12": "12.8"}, None),
    ],
)
def test_packages_that_are_too_new_for_the_driver_are_named(monkeypatch, backend, packages, remedy):
    installed = [SimpleNamespace(name=name, version=version) for name, version in packages.items()]
    monkeypatch.setattr(selection.metadata, "distributions", lambda: installed)
    monkeypatch.setattr(selection, "driver_cuda_version", lambda: 12)
    problem = selection.driver_problem(backend)
    assert remedy in problem if remedy else problem is None
