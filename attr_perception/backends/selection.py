"""Choosing and opening a backend."""

import ctypes
import logging
import re
from collections.abc import Callable
from importlib import metadata
from pathlib import Path

from attr_perception.backends.interface import Backend
from attr_perception.backends.onnx_runtime import FP32_NAME, INT8_NAME, OnnxRuntimeBackend, int8_problem
from attr_perception.errors import InputError
from attr_perception.model.folder import Part
from attr_perception.schema import one_of

GPU_BACKENDS = ("tensorrt", "torch")
"""Fastest first."""
BACKEND_NAMES = ("auto", FP32_NAME, INT8_NAME, *GPU_BACKENDS)

logger = logging.getLogger(__name__)


def open_backend(
    part: Part,
    name: str = "auto",
    threads: int = 1,
    engine_dir: Path | None = None,
    on_status: Callable[[str], None] = logger.info,
) -> Backend:
    """`threads` is for the CPU. `engine_dir` holds TensorRT engines, by default in the user's cache.

    `on_status` is told before each step that can take minutes, such as building an engine.
    """
    chosen = one_of(name, BACKEND_NAMES, "backend")
    if chosen in GPU_BACKENDS:
        return _open_on_gpu(part, chosen, engine_dir, on_status)
    if chosen == INT8_NAME and (problem := int8_problem(part)):
        raise InputError(f"backend '{chosen}' cannot run: {problem}")
    if chosen != "auto":
        return OnnxRuntimeBackend(part, threads, int8=chosen == INT8_NAME)
    problem = gpu_problem()
    for candidate in () if problem else GPU_BACKENDS:
        try:
            backend = _open_on_gpu(part, candidate, engine_dir, on_status)
        except InputError as error:
            logger.warning("%s", error)
        else:
            logger.info("backend: %s on the GPU", backend.name)
            return backend
    backend = OnnxRuntimeBackend(part, threads, int8=not int8_problem(part))
    logger.info("backend: %s on the CPU (%s)", backend.name, problem or "no GPU backend works")
    return backend


def gpu_problem() -> str | None:
    """Why no GPU can be used, or None. Asks the driver itself, so that nothing heavy is imported to find out."""
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return "no NVIDIA driver is installed"
    status = driver.cuInit(0)
    return f"the NVIDIA driver finds no usable GPU, CUDA error {status}" if status else None


def driver_problem(backend: str) -> str | None:
    """Why the driver is too old for this backend's packages, or None. PyPI's bare names are CUDA 13 builds."""
    supported = driver_cuda_version()
    installed = {(each.name or "").lower().replace("_", "-"): each.version for each in metadata.distributions()}
    if backend == "tensorrt":
        builds = [found[1] for name in installed if (found := re.fullmatch(r"tensorrt.*-cu(\d+)", name))]
        needed = max(min(map(int, builds), default=0), int(installed.get("cuda-bindings", "0").partition(".")[0]))
        remedy = f"`tensorrt-cu{supported}` and `cuda-bindings=={supported}.*` in their place"
    else:
        has_runtime_12 = "nvidia-cuda-runtime-cu12" in installed
        needed = 0 if has_runtime_12 else int(installed.get("nvidia-cuda-runtime", "0").partition(".")[0])
        remedy = f"a CUDA {supported} build of torch"
    if needed <= supported:
        return None
    return (
        f"its packages are for CUDA {needed}, and the driver for CUDA {supported}; install a newer driver, or {remedy}"
    )


def driver_cuda_version() -> int:
    """The newest major version that the driver runs."""
    version = ctypes.c_int()
    ctypes.CDLL("libcuda.so.1").cuDriverGetVersion(ctypes.byref(version))
    return version.value // 1000


def _open_on_gpu(part: Part, name: str, engine_dir: Path | None, on_status: Callable[[str], None]) -> Backend:
    if problem := gpu_problem() or driver_problem(name):
        raise InputError(f"backend '{name}' cannot run: {problem}")
    try:
        if name == "tensorrt":
            from attr_perception.backends.tensorrt.opening import open_tensorrt

            return open_tensorrt(part, engine_dir, on_status)
        from attr_perception.backends.torch_cuda import open_torch

        return open_torch(part, on_status)
    except Exception as error:  # drivers and GPU libraries fail in many ways, and `auto` must outlive them all
        raise InputError(f"backend '{name}' cannot run: {error}") from error
