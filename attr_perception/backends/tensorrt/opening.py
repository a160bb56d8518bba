"""Opening the TensorRT backend: from cached engines if they pass the parity check, else from new ones."""

import logging
from collections.abc import Callable
from pathlib import Path

from attr_perception.backends.parity import check_parity
from attr_perception.backends.tensorrt.cuda_runtime import gpu_name
from attr_perception.backends.tensorrt.engine_builder import FP16, TensorRt, build_engines, load_tensorrt
from attr_perception.backends.tensorrt.engine_cache import ANY_RTX_GPU, EngineCache, Engines
from attr_perception.backends.tensorrt.engine_runtime import TensorRtBackend
from attr_perception.errors import InputError
from attr_perception.model.folder import Part

logger = logging.getLogger(__name__)


def open_tensorrt(part: Part, engine_dir: Path | None, on_status: Callable[[str], None]) -> TensorRtBackend:
    library = load_tensorrt()
    own, portable = (EngineCache(engine_dir, part, library.version, gpu) for gpu in (gpu_name(), ANY_RTX_GPU))
    for cache in (own, portable):
        try:
            if engines := cache.read():
                on_status(f"loading TensorRT engines from {cache.folder}")
                return _checked_backend(library, part, engines)
        except (InputError, RuntimeError) as error:
            logger.warning("the engines in %s cannot be used: %s", cache.folder, error)
    engines, backend = build_checked(library, part, on_status)
    try:
        own.write(engines, overwrite=True)
    except OSError as error:
        logger.warning("the engines cannot be kept, and will be built again at the next start: %s", error)
    return backend


def build_checked(library: TensorRt, part: Part, on_status: Callable[[str], None]) -> tuple[Engines, TensorRtBackend]:
    """In the fastest precision that builds and agrees with ONNX Runtime."""
    failures = []
    for precision in library.precisions:
        on_status(
            f"building TensorRT engines ({precision}), which can take minutes; `attr-perception compile` does it ahead"
        )
        try:
            engines = Engines(precision, build_engines(library, part, precision))
            return engines, _checked_backend(library, part, engines)
        except (InputError, RuntimeError) as error:
            failures.append(f"{precision}: {error}")
            logger.warning("TensorRT, %s", failures[-1])
    raise InputError("; ".join(failures))


def _checked_backend(library: TensorRt, part: Part, engines: Engines) -> TensorRtBackend:
    backend = TensorRtBackend(library, engines)
    check_parity(part, backend)
    if engines.precision != FP16:
        logger.warning("TensorRT runs this model in %s", engines.precision)
    return backend
