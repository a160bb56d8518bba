"""Is INT8 worth it on this CPU? Writes a quantised copy of a model folder and times both.

python benchmarks/int8.py CALIBRATION.json... --out DIR, then `attr-perception evaluate --model DIR` for its accuracy.
"""

import argparse
import random
import shutil
import time
import timeit
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import onnx

from attr_perception.backends.model import DEFAULT_MODEL, OBJECTS_GRAPH, Model, write_manifest
from attr_perception.backends.onnx_runtime import OnnxRuntimeBackend
from attr_perception.backends.parity import probe_inputs
from attr_perception.coco import read_coco
from attr_perception.crops import Inputs, object_inputs, scene_inputs
from attr_perception.files import atomic_output
from attr_perception.records import read_image

OBJECTS_PER_FILE = 60
BATCHES = (1, 4, 16)


def calibration_inputs(model: Model, files: list[Path]) -> Iterator[Inputs]:
    backend = OnnxRuntimeBackend(model)
    for path in files:
        records = read_coco(path)
        for record in random.Random(0).sample(records, min(OBJECTS_PER_FILE, len(records))):
            if category := model.taxonomy.category_of(record.label):
                rgb = read_image(record.image)
                instance = record.instance(*rgb.shape[:2])
                backend.set_scene(scene_inputs(rgb, [instance.box], model.preprocessing))
                inputs = object_inputs(rgb, [instance], [category.index], model.preprocessing) | backend._features
                yield {name: inputs[name] for name in backend._objects._inputs}


def quantise(model: Model, files: list[Path], method: str, folder: Path) -> None:
    # Imported after attr_perception.backends, which turns the runtime's telemetry off.
    from onnxruntime import quantization

    graph = onnx.load(model.folder / OBJECTS_GRAPH).graph
    # The convolutions that read pixels stay FP32, which is faster and more exact.
    stems = {weight.name for weight in graph.initializer if len(weight.dims) == 4 and weight.dims[1] in (3, 4)}
    shutil.copytree(model.folder, folder)
    quantization.quantize_static(
        model.folder / OBJECTS_GRAPH,
        folder / OBJECTS_GRAPH,
        SimpleNamespace(get_next=partial(next, calibration_inputs(model, files), None)),
        op_types_to_quantize=["Conv", "Relu", "Add"],
        nodes_to_exclude=[node.name for node in graph.node if stems.intersection(node.input)],
        per_channel=True,
        activation_type=quantization.QuantType.QUInt8,
        calibrate_method=quantization.CalibrationMethod[method],
    )
    calibration = {name: {key: head.calibration for key, head in heads.items()} for name, heads in model.heads.items()}
    write_manifest(folder, model.network, model.preprocessing, calibration, model.licence)


def milliseconds(model: Model, count: int) -> float:
    backend, (scene, objects) = OnnxRuntimeBackend(model), probe_inputs(model, count)
    backend.set_scene(scene)
    return 1000 * min(
        timeit.repeat(partial(backend.read_objects, objects), timer=time.process_time, number=1, repeat=50)
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, help="COCO files of training images")
    parser.add_argument("--model", default=DEFAULT_MODEL)
    parser.add_argument("--method", choices=["MinMax", "Percentile"], default="MinMax")
    parser.add_argument("--out", type=Path, required=True)
    arguments = parser.parse_args()
    model = Model.load(arguments.model)
    with atomic_output(arguments.out) as draft:
        quantise(model, arguments.files, arguments.method, draft)
    for count in BATCHES:
        before, after = (milliseconds(each, count) for each in (model, Model.load(arguments.out)))
        print(f"batch of {count}: FP32 {before:.2f} ms, INT8 {after:.2f} ms of CPU time")


if __name__ == "__main__":
    main()
