"""The GPU backends on a real GPU. Only those named for TensorRT need it."""

import importlib.util
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from backends_support import assert_agrees_with_onnx_runtime, assert_pipeline_agrees_with_the_cpu

from attr_perception.backends.selection import gpu_problem, open_backend
from attr_perception.cli import main
from attr_perception.model.folder import Model
from attr_perception.pipeline import Pipeline

pytestmark = pytest.mark.skipif(gpu_problem() is not None, reason=f"needs a GPU: {gpu_problem()}")
needs_tensorrt = pytest.mark.skipif(
    not any(map(importlib.util.find_spec, ("tensorrt", "tensorrt_rtx"))), reason="needs tensorrt or tensorrt_rtx"
)
each_model = pytest.mark.parametrize("name", ["glidenet", "vadn"])


@pytest.fixture
def cuda():
    pytest.importorskip("cuda.bindings.runtime")
    return importlib.import_module("attr_perception.backends.tensorrt.cuda_runtime")


def test_only_the_rows_asked_for_travel_to_the_gpu_and_back(cuda):
    stream, array = cuda.CudaStream(), cuda.MirroredArray((4, 3), np.float32)
    array.host[:] = 7
    stream.upload(array, 4)
    stream.wait()
    array.host[:] = 0
    stream.download(array, 2)
    stream.wait()
    assert array.host[:, 0].tolist() == [7, 7, 0, 0]
    assert array.address % 256 == 0
    assert " sm" in cuda.gpu_name()


def test_a_cuda_graph_does_nothing_until_launched_and_then_takes_the_newest_data(cuda):
    stream, source, target = cuda.CudaStream(), cuda.MirroredArray((8,), np.int32), cuda.MirroredArray((8,), np.int32)

    def queue_work():
        stream.upload(source, 8)
        kind = cuda.cudart.cudaMemcpyKind.cudaMemcpyDeviceToDevice
        cuda.cudart.cudaMemcpyAsync(target.address, source.address, source.size, kind, stream.handle)
        stream.download(target, 8)

    source.host[:] = 1
    launch = stream.capture(queue_work)
    stream.wait()
    assert not target.host.any()
    for value in (2, 3):
        source.host[:] = value
        launch()
        stream.wait()
        assert target.host.tolist() == [value] * 8


def test_a_stream_works_after_a_failed_capture(cuda):
    stream, array = cuda.CudaStream(), cuda.MirroredArray((1,), np.int32)
    with pytest.raises(RuntimeError, match="Capture"):
        stream.capture(stream.wait)
    array.host[:] = 5
    stream.upload(array, 1)
    stream.wait()
    array.host[:] = 0
    stream.download(array, 1)
    stream.wait()
    assert array.host[0] == 5


@each_model
@pytest.mark.parametrize("backend_name", ["torch", pytest.param("tensorrt", marks=needs_tensorrt)])
def test_a_backend_agrees_with_onnx_runtime_from_any_thread(name, backend_name, tmp_path):
    if backend_name == "torch":
        pytest.importorskip("attr_perception.networks.building", reason="needs torch, timm, pydantic and safetensors")
    for part in Model.load(name).parts:
        backend = open_backend(part, backend_name, engine_dir=tmp_path)
        assert_agrees_with_onnx_runtime(part, backend)
        with ThreadPoolExecutor(1) as pool:
            pool.submit(assert_agrees_with_onnx_runtime, part, backend, [24]).result()
        assert backend.precision.startswith("fp16")


@pytest.mark.parametrize("backend_name", ["torch", pytest.param("tensorrt", marks=needs_tensorrt)])
def test_crops_cut_on_the_gpu_give_the_cpus_probabilities(backend_name, tmp_path):
    assert_pipeline_agrees_with_the_cpu(Pipeline(backend=backend_name, engine_dir=str(tmp_path)))


@needs_tensorrt
def test_auto_takes_compiled_tensorrt_engines_without_building(tmp_path):
    assert main(["compile", "--out", str(tmp_path)]) == 0
    statuses = []
    backend = open_backend(Model.load("glidenet").parts[-1], engine_dir=tmp_path, on_status=statuses.append)
    assert backend.name == "tensorrt"
    assert not any("building" in status for status in statuses)
