"""From ONNX graphs to serialized engines, under `tensorrt` 10.3 to 11.x or `tensorrt_rtx`."""

import importlib
import importlib.util
from functools import cache
from typing import Any

from attr_perception.backends.gpu import MAX_BATCH
from attr_perception.backends.tensorrt.cropping import crop_inside
from attr_perception.backends.tensorrt.half_precision import prepare_graph
from attr_perception.errors import InputError
from attr_perception.model.folder import OBJECTS_GRAPH, SCENE_GRAPH, Part

FP16, FP16_WEAKLY_TYPED, FP32 = "fp16", "fp16, weakly typed", "fp32"
OLDEST_TENSORRT = (10, 3)


class TensorRt:
    """The library, with the logger that must outlive all that it makes."""

    def __init__(self, api: Any) -> None:
        self.api = api
        self.version = f"{api.__name__} {api.__version__}"
        self.is_rtx = api.__name__ == "tensorrt_rtx"
        if not self.is_rtx and tuple(map(int, api.__version__.split(".")[:2])) < OLDEST_TENSORRT:
            raise InputError(f"{self.version} is too old; 10.3 or later is needed")
        self.logger = api.Logger(api.Logger.ERROR)
        # RoiAlign, for one, is a plugin: without this it can neither be parsed nor loaded.
        api.init_libnvinfer_plugins(self.logger, "")

    @property
    def precisions(self) -> tuple[str, ...]:
        """In the order to try. Strong typing is complete only from 10.12, and 11 has nothing else."""
        return (FP16, FP16_WEAKLY_TYPED, FP32) if hasattr(self.api.BuilderFlag, "FP16") else (FP16, FP32)


@cache
def load_tensorrt() -> TensorRt:
    for name in ("tensorrt", "tensorrt_rtx"):
        if importlib.util.find_spec(name):
            return TensorRt(importlib.import_module(name))
    raise InputError("neither tensorrt nor tensorrt_rtx is installed; see docs/tensorrt.md")


def build_engines(library: TensorRt, part: Part, precision: str, portable: bool = False) -> dict[str, bytes]:
    """By graph. A `portable` engine is for any RTX GPU, and tensorrt_rtx needs no GPU to build it."""
    engines = {}
    for graph in (SCENE_GRAPH, OBJECTS_GRAPH):
        content = part.read(graph)
        try:
            engines[graph] = _build(library, graph_to_build(content, precision), precision, portable)
        except (RuntimeError, ValueError) as error:
            raise InputError(f"{library.version} cannot compile {part.path(graph)}: {error}") from error
    return engines


def graph_to_build(content: bytes, precision: str) -> bytes:
    model = prepare_graph(content, half=precision == FP16)
    crop_inside(model.graph)
    return bytes(model.SerializeToString())


def _build(library: TensorRt, graph: bytes, precision: str, portable: bool) -> bytes:
    api = library.api
    builder = api.Builder(library.logger)
    strongly_typed = 1 << int(api.NetworkDefinitionCreationFlag.STRONGLY_TYPED)
    # Where there is weak typing, it is also the better-tried way to build in FP32.
    is_weak = precision != FP16 and FP16_WEAKLY_TYPED in library.precisions
    network = builder.create_network(0 if is_weak else strongly_typed)
    parser = api.OnnxParser(network, library.logger)
    if not parser.parse(graph):
        raise RuntimeError("; ".join(str(parser.get_error(index)) for index in range(parser.num_errors)))

    config = builder.create_builder_config()
    if precision == FP16_WEAKLY_TYPED:
        config.set_flag(api.BuilderFlag.FP16)
    if precision == FP32 and not library.is_rtx:
        config.clear_flag(api.BuilderFlag.TF32)
    if library.is_rtx:
        config.set_flag(api.BuilderFlag.REQUIRE_USER_ALLOCATION)  # or it cannot be captured in a CUDA graph
        if not portable:
            config.num_compute_capabilities = 1
            config.set_compute_capability(api.ComputeCapability.CURRENT, 0)
    inputs = [network.get_input(index) for index in range(network.num_inputs)]
    if batched := [tensor for tensor in inputs if tensor.shape[0] < 0]:
        profile = builder.create_optimization_profile()
        for tensor in batched:
            row = tuple(tensor.shape)[1:]
            profile.set_shape(tensor.name, (1, *row), (MAX_BATCH // 2, *row), (MAX_BATCH, *row))
        if config.add_optimization_profile(profile) < 0:
            raise RuntimeError("only the first dimension of an input may vary")
    engine = builder.build_serialized_network(network, config)
    if engine is None:
        raise RuntimeError("the builder failed; its log above says why")
    return bytes(engine)
