"""An INT8 objects graph, and the test of whether it is worth having."""

import random
import shutil
import time
import timeit
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import onnx

from attr_perception.backends.interface import Backend
from attr_perception.backends.onnx_runtime import FP32_NAME, INT8_NAME, Session, processor_problem
from attr_perception.backends.parity import probe_inputs
from attr_perception.datasets.coco import read_coco
from attr_perception.datasets.records import Record, pictures_of
from attr_perception.errors import InputError
from attr_perception.evaluation.metrics import score
from attr_perception.evaluation.stills import StillScores, evaluate_records
from attr_perception.model.crops import Inputs, object_inputs, scene_inputs
from attr_perception.model.folder import INT8_GRAPH, OBJECTS_GRAPH, SCENE_GRAPH, Model, Part, files_of_model, list_file
from attr_perception.pipeline import Pipeline
from attr_perception.tables import table

MAX_LOSS = 0.005
"""Of balanced accuracy, averaged over the attributes."""
OBJECTS_PER_FILE = 60
BATCHES = (1, 4, 16)


def quantise(model: Model, train: Sequence[Path], val: Sequence[Path], folder: Path) -> None:
    if problem := processor_problem():
        raise InputError(problem)
    validation = {str(path): read_coco(path) for path in val}
    samples = [
        record
        for records in map(read_coco, train)
        for record in random.Random(0).sample(records, min(OBJECTS_PER_FILE, len(records)))
    ]
    write_quantised(model, samples, folder)
    pipelines = [Pipeline(model=folder, backend=name) for name in (FP32_NAME, INT8_NAME)]
    times = [
        [sum(_milliseconds(*each, count) for each in pipeline.loaded_model.backends.items()) for count in BATCHES]
        for pipeline in pipelines
    ]
    before, after = (_scores(pipeline, validation) for pipeline in pipelines)
    rows = [[f"CPU ms, batch of {count}", *pair] for count, *pair in zip(BATCHES, *times, strict=True)]
    rows += [[name, *(scores[name]["balanced_accuracy"] for scores in (before, after))] for name in before]
    print(table(["time, and balanced accuracy", "FP32", "INT8"], rows))
    faults = accuracy_faults(model, before, after) + ["it is no faster"] * (sum(times[1]) >= sum(times[0]))
    if faults:
        raise InputError(f"INT8 is not worth it, and nothing was written: {'; '.join(faults)}")


def write_quantised(model: Model, samples: Sequence[Record], folder: Path) -> None:
    folder.mkdir()
    for name in files_of_model(model.folder):
        shutil.copyfile(model.folder / name, folder / Path(name).name)
    for part in Model.load(folder).parts:
        categories = [part.taxonomy.categories[name] for name in part.heads]
        own = [record for record in samples if part.taxonomy.category_of(record.label) in categories]
        if not own:
            raise InputError(f"no object of the --train files has the category {' or '.join(part.heads)}")
        _quantise_part(part, own)


def _quantise_part(part: Part, samples: Sequence[Record]) -> None:
    # Imported after attr_perception.backends, which turns the runtime's telemetry off.
    from onnxruntime import quantization

    graph = onnx.load_model_from_string(part.read(OBJECTS_GRAPH)).graph
    # Convolutions that read pixels stay FP32, which is both faster and more exact.
    stems = {weight.name for weight in graph.initializer if len(weight.dims) == 4 and weight.dims[1] in (3, 4)}
    quantization.quantize_static(
        part.path(OBJECTS_GRAPH),
        part.path(INT8_GRAPH),
        SimpleNamespace(get_next=partial(next, _graph_inputs(part, samples), None)),
        op_types_to_quantize=["Conv", "Relu", "Add"],
        nodes_to_exclude=[node.name for node in graph.node if stems.intersection(node.input)] + _tail(graph),
        per_channel=True,
        activation_type=quantization.QuantType.QUInt8,
    )
    list_file(part.path(INT8_GRAPH))


def accuracy_faults(model: Model, before: Mapping[str, Any], after: Mapping[str, Any]) -> list[str]:
    """`before` and `after` are the scores by attribute."""
    losses = [
        scores["balanced_accuracy"] - after[name]["balanced_accuracy"]
        for name, scores in before.items()
        if scores["balanced_accuracy"] is not None
    ]
    if not losses:
        return ["the --val files have too few labels to measure its accuracy"]
    faults = [f"it loses {100 * np.mean(losses):.2f} points"] if np.mean(losses) >= MAX_LOSS else []
    # A value with a floor under its threshold, such as a green light, is one that must not be said wrongly.
    for category, heads in model.heads.items():
        for attribute, head in heads.items():
            name = f"{category}.{attribute}"
            for value in head.spec.min_confidence if name in before else ():
                if _wrongly_published(after[name], value) > _wrongly_published(before[name], value):
                    faults.append(f"it publishes a wrong '{value}' for {name} more often")
    return faults


def _wrongly_published(scores: Mapping[str, Any], value: str) -> int:
    return sum(row.get(value, 0) for label, row in scores["published"].items() if value not in label.split("|"))


def _tail(graph: onnx.GraphProto) -> list[str]:
    """The nodes that lead to no convolution. They cost little, and their logits need the precision."""
    needed: set[str] = set()
    tail = []
    for node in reversed(graph.node):
        if node.op_type == "Conv" or needed.intersection(node.output):
            needed.update(node.input)
        elif node.op_type != "Relu":
            tail.append(node.name)
    return tail


def _graph_inputs(part: Part, samples: Sequence[Record]) -> Iterator[Inputs]:
    scene, objects = (Session(part.read(graph), part.path(graph)) for graph in (SCENE_GRAPH, OBJECTS_GRAPH))
    for rgb, usable in pictures_of(samples):
        for instance in usable.values():
            category = part.taxonomy.category_of(instance.label)
            inputs = object_inputs(rgb, [instance], [category.index if category else 0], part.preprocessing)
            inputs |= scene.run(scene_inputs(rgb, [instance.box], part.preprocessing))
            yield {name: inputs[name] for name in objects.inputs}


def _scores(pipeline: Pipeline, datasets: Mapping[str, Sequence[Record]]) -> dict[str, Any]:
    together = StillScores.join([evaluate_records(pipeline, records, name) for name, records in datasets.items()])
    return dict(score(together.as_given, pipeline.model.taxonomy)["attributes"])


def _milliseconds(part: Part, backend: Backend, count: int) -> float:
    scene, objects = probe_inputs(part, count)
    runs = timeit.repeat(
        partial(backend.infer, objects, backend.encode_scene(scene)), timer=time.process_time, number=1, repeat=30
    )
    return 1000 * min(runs)
