"""Compiling for real under tensorrt_rtx; the runtime and its cache against a simulated GPU."""

import json
import shutil

import onnx
import pytest
from backends_support import assert_agrees_with_onnx_runtime, assert_pipeline_agrees_with_the_cpu, sealed, write_model

pytest.importorskip("tensorrt_rtx")
pytest.importorskip("cuda.bindings.runtime")

from gpu_simulation_support import SimulatedCuda, simulated_tensorrt

from attr_perception.backends import selection
from attr_perception.backends.tensorrt import cuda_runtime, engine_builder
from attr_perception.backends.tensorrt import opening as tensor_rt
from attr_perception.backends.tensorrt.engine_builder import (
    FP16,
    FP32,
    TensorRt,
    build_engines,
    graph_to_build,
    load_tensorrt,
)
from attr_perception.backends.tensorrt.engine_cache import ANY_RTX_GPU, EngineCache, Engines
from attr_perception.cli import main
from attr_perception.commands import compile as compile_command
from attr_perception.errors import InputError
from attr_perception.model.folder import OBJECTS_GRAPH, SCENE_GRAPH, Model
from attr_perception.pipeline import Pipeline

builds_without_a_gpu = pytest.mark.skipif(not load_tensorrt().is_rtx, reason="`tensorrt` is installed, and comes first")


@pytest.fixture
def part(tmp_path):
    return write_model(tmp_path / "model")


class Machine:
    """Has a simulated GPU, on which building an engine gives back its graph."""

    def __init__(self, monkeypatch, engine_dir):
        self.cuda, self.engine_dir = SimulatedCuda(), engine_dir
        self.api = simulated_tensorrt(self.cuda)
        self.built, self.statuses = [], []
        self.compile = lambda graph, precision: graph
        monkeypatch.setattr(cuda_runtime, "cudart", self.cuda)
        monkeypatch.setattr(engine_builder, "_build", self._build)
        for module in (selection, compile_command):
            monkeypatch.setattr(module, "gpu_problem", lambda: None)
            monkeypatch.setattr(module, "driver_problem", lambda backend: None)
        for module in (tensor_rt, compile_command):
            monkeypatch.setattr(module, "load_tensorrt", lambda: TensorRt(self.api))

    def _build(self, library, graph, precision, portable):
        self.built.append(precision)
        return self.compile(graph, precision)

    def open(self, part, name="tensorrt"):
        self.built.clear()
        return selection.open_backend(part, name, engine_dir=self.engine_dir, on_status=self.statuses.append)


@pytest.fixture
def machine(monkeypatch, tmp_path):
    return Machine(monkeypatch, tmp_path / "engines")


@builds_without_a_gpu
@pytest.mark.parametrize("name", ["glidenet", "vadn"])
@pytest.mark.parametrize("precision", [FP16, FP32])
def test_every_shipped_graph_compiles(name, precision):
    for part in Model.load(name).parts:
        engines = build_engines(load_tensorrt(), part, precision, portable=True)
        assert len(engines[SCENE_GRAPH]) > 1000
        assert len(engines[OBJECTS_GRAPH]) > 500_000


@builds_without_a_gpu
def test_compile_needs_no_gpu_and_overwrites_nothing_unasked(part, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(compile_command, "gpu_problem", lambda: "no NVIDIA driver is installed")
    command = ["compile", "--model", str(part.folder), "--out", str(tmp_path / "out")]
    assert main(command) == 0
    assert "not run" in capsys.readouterr().out
    assert EngineCache(tmp_path / "out", part, load_tensorrt().version, ANY_RTX_GPU).read().precision == FP16
    assert main(command) == 2
    assert "--overwrite" in capsys.readouterr().err
    assert main([*command, "--overwrite"]) == 0


@builds_without_a_gpu
@pytest.mark.parametrize(("field", "text"), [("domain", "custom"), ("op_type", "Det")])
def test_an_operator_that_cannot_be_compiled_is_named(part, field, text):
    graph = onnx.load(part.folder / OBJECTS_GRAPH)
    setattr(next(node for node in graph.graph.node if node.op_type == "Relu"), field, text)
    onnx.save(graph, part.folder / OBJECTS_GRAPH)
    with pytest.raises(InputError, match=rf"(?s)cannot compile .*objects\.onnx.*{text}"):
        build_engines(load_tensorrt(), sealed(part.folder), FP32, portable=True)


@pytest.mark.parametrize("can_capture", [True, False])
def test_batches_of_every_size_are_padded_and_split(machine, part, can_capture):
    machine.cuda.can_capture = can_capture
    assert_agrees_with_onnx_runtime(part, machine.open(part))
    assert bool(machine.cuda.graph_launches) == can_capture


def test_crops_cut_in_the_engine_give_the_cpus_probabilities(machine):
    machine.compile = lambda graph, precision: graph if precision == FP32 else b"unloadable"
    assert_pipeline_agrees_with_the_cpu(Pipeline(backend="tensorrt", engine_dir=str(machine.engine_dir)))


def test_engines_are_built_once_and_the_build_is_announced(machine, part):
    assert machine.open(part, "auto").name == "tensorrt"
    assert machine.built == [FP16, FP16]
    assert "building TensorRT engines" in machine.statuses[0]
    machine.open(part)
    assert not machine.built


def test_the_node_uses_what_compile_wrote(machine, part):
    assert main(["compile", "--model", str(part.folder), "--out", str(machine.engine_dir)]) == 0
    machine.open(part)
    assert not machine.built


def test_the_node_uses_engines_that_were_built_for_any_gpu(machine, part):
    graphs = {name: graph_to_build(part.read(name), FP16) for name in (SCENE_GRAPH, OBJECTS_GRAPH)}
    EngineCache(machine.engine_dir, part, "tensorrt 11.4.1", ANY_RTX_GPU).write(Engines(FP16, graphs), False)
    machine.open(part)
    assert not machine.built


@pytest.mark.parametrize("change", ["model", "version", "gpu", "truncated", "deleted", "index", "unloadable", "wrong"])
def test_stale_or_damaged_engines_are_rebuilt(machine, part, change, tmp_path):
    machine.open(part)
    cache = EngineCache(machine.engine_dir, part, "tensorrt 11.4.1", cuda_runtime.gpu_name())
    other = write_model(tmp_path / "other", gain=-10)
    if change == "model":
        part = other
    elif change == "version":
        machine.api.__version__ = "11.5.0"
    elif change == "gpu":
        machine.cuda.gpu = b"Second GPU"
    elif change == "truncated":
        (cache.folder / "objects.engine").write_bytes(cache.read().serialized[OBJECTS_GRAPH][:-1])
    elif change == "deleted":
        (cache.folder / "scene.engine").unlink()
    elif change == "index":
        (cache.folder / "engines.json").write_text(json.dumps([]))
    else:
        engine = b"unloadable" if change == "unloadable" else graph_to_build(other.read(OBJECTS_GRAPH), FP16)
        cache.write(Engines(FP16, cache.read().serialized | {OBJECTS_GRAPH: engine}), overwrite=True)
    assert_agrees_with_onnx_runtime(part, machine.open(part), [2])
    assert machine.built == [FP16, FP16]
    machine.open(part)
    assert not machine.built


def test_fp16_engines_that_give_nan_are_replaced_by_fp32_and_never_cached(machine, part, tmp_path):
    broken = graph_to_build(write_model(tmp_path / "broken", gain=float("nan")).read(OBJECTS_GRAPH), FP16)
    machine.compile = lambda graph, precision: broken if precision == FP16 and b"logits" in graph else graph
    assert machine.open(part).precision == FP32
    assert machine.open(part).precision == FP32
    assert not machine.built


def test_auto_falls_back_to_the_cpu_and_a_named_backend_does_not(machine, part, monkeypatch, caplog):
    monkeypatch.setattr(selection, "GPU_BACKENDS", ("tensorrt",))
    machine.compile = lambda graph, precision: b"unloadable"
    assert machine.open(part, "auto").name == "onnxruntime"
    assert "cannot load the engine" in caplog.text
    with pytest.raises(InputError, match=r"backend 'tensorrt' cannot run: .*cannot load the engine"):
        machine.open(part)
    assert not machine.engine_dir.exists()


def test_a_cache_that_cannot_be_written_costs_only_time(machine, part, caplog):
    machine.engine_dir.touch()
    assert machine.open(part).name == "tensorrt"
    assert "cannot be kept" in caplog.text


@pytest.mark.parametrize("as_link", [False, True])
def test_an_engine_in_the_model_folder_is_never_loaded(machine, part, as_link):
    machine.open(part)
    inside = part.folder / "engines"
    if as_link:
        inside.symlink_to(machine.engine_dir)
    else:
        shutil.move(machine.engine_dir, inside)
    machine.engine_dir = inside
    with pytest.raises(InputError, match="inside the model's folder"):
        machine.open(part)


def test_an_old_tensorrt_is_refused(machine, part):
    machine.api.__version__ = "8.6.1"
    with pytest.raises(InputError, match=r"tensorrt 8\.6\.1 is too old"):
        machine.open(part)
