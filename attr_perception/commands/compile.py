"""`attr-perception compile`: build a model's TensorRT engines ahead of the node's first start."""

import argparse
from pathlib import Path

from attr_perception.backends.selection import driver_problem, gpu_problem
from attr_perception.backends.tensorrt.engine_builder import FP16, TensorRt, build_engines, load_tensorrt
from attr_perception.backends.tensorrt.engine_cache import ANY_RTX_GPU, EngineCache, Engines
from attr_perception.errors import InputError
from attr_perception.files import require_free
from attr_perception.model.folder import DEFAULT_MODEL, Model, Part


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", default=DEFAULT_MODEL, help="a shipped model's name, or a model folder")
    parser.add_argument("--out", type=Path, help="the node's engine_dir (default: the cache where it looks by itself)")
    parser.add_argument("--overwrite", action="store_true", help="replace the engines of this model, version and GPU")


def run(arguments: argparse.Namespace) -> None:
    model = Model.load(arguments.model)
    library = load_tensorrt()
    problem = gpu_problem() or driver_problem("tensorrt")
    if problem and not library.is_rtx:
        raise InputError(f"{library.version} builds only on the GPU that will run the engines, and {problem}")
    for part in model.parts:
        root = _compile(library, part, problem, arguments)
    if arguments.out:
        print(f"Set the node's parameter engine_dir to {root}")


def _compile(library: TensorRt, part: Part, problem: str | None, arguments: argparse.Namespace) -> Path:
    if problem:
        cache = EngineCache(arguments.out, part, library.version, ANY_RTX_GPU)
        require_free(cache.folder, arguments.overwrite)
        engines = Engines(FP16, build_engines(library, part, FP16, portable=True))
        verdict = f"not run, since {problem}; the node checks them before use"
    else:
        # These need cuda-bindings, which a build machine without a GPU can do without.
        from attr_perception.backends.tensorrt.cuda_runtime import gpu_name
        from attr_perception.backends.tensorrt.opening import build_checked

        cache = EngineCache(arguments.out, part, library.version, gpu_name())
        require_free(cache.folder, arguments.overwrite)
        engines, _ = build_checked(library, part, print)
        verdict = "they agree with ONNX Runtime"
    cache.write(engines, arguments.overwrite)
    print(f"Wrote {engines.precision} engines to {cache.folder}: {verdict}.")
    return cache.folder.parent
