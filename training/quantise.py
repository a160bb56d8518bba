"""`attr-perception quantise`: add an INT8 objects graph to a model, if it is faster here and about as accurate."""

import argparse
import logging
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

from attr_perception.backends.graphs import INT8_GRAPH, add_file, read_graph
from attr_perception.backends.interface import Backend
from attr_perception.backends.model import DEFAULT_MODEL, OBJECTS_GRAPH, SCENE_GRAPH, Model, files_of_model
from attr_perception.backends.onnx_runtime import FP32_NAME, INT8_NAME, Session, processor_problem
from attr_perception.backends.parity import probe_inputs
from attr_perception.coco import read_coco
from attr_perception.crops import Inputs, object_inputs, scene_inputs
from attr_perception.errors import InputError
from attr_perception.files import atomic_output
from attr_perception.pipeline import Pipeline
from attr_perception.records import Record, read_image
from attr_perception.training.evaluate_records import Evaluation, evaluate_records
from attr_perception.training.evaluate_tables import table
from attr_perception.training.metrics import score

MAX_LOSS = 0.005
"""Of balanced accuracy, averaged over the attributes."""
OBJECTS_PER_FILE = 60
BATCHES = (1, 4, 16)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", default=DEFAULT_MODEL, help="a shipped model's name, or a model folder")
    parser.add_argument("--train", nargs="+", type=Path, required=True, help="COCO files that set the number ranges")
    parser.add_argument("--val", nargs="+", type=Path, required=True, help="COCO files on which the loss is measured")
    parser.add_argument("--out", type=Path, required=True, help="the new model folder")
    parser.add_argument("--overwrite", action="store_true")


def run(arguments: argparse.Namespace) -> None:
    logging.getLogger().setLevel(logging.ERROR)  # the quantiser gives its general advice as warnings
    model = Model.load(arguments.model)
    if arguments.out.resolve().is_relative_to(model.folder.resolve()):
        raise InputError(f"{arguments.out} is in the model's own folder; choose another --out")
    if problem := processor_problem():
        raise InputError(problem)
    validation = {str(path): read_coco(path) for path in arguments.val}
    samples = [
        record
        for records in map(read_coco, arguments.train)
        for record in random.Random(0).sample(records, min(OBJECTS_PER_FILE, len(records)))
    ]
    with atomic_output(arguments.out, arguments.overwrite, files_of_model) as draft:
        write_quantised(model, samples, draft)
        pipelines = [Pipeline(model=draft, backend=name) for name in (FP32_NAME, INT8_NAME)]
        times = [[_milliseconds(model, pipeline.backend, count) for count in BATCHES] for pipeline in pipelines]
        before, after = (_scores(pipeline, validation) for pipeline in pipelines)
        rows = [[f"CPU ms, batch of {count}", *pair] for count, *pair in zip(BATCHES, *times, strict=True)]
        rows += [[name, *(scores[name]["balanced_accuracy"] for scores in (before, after))] for name in before]
        print(table(["time, and balanced accuracy", "FP32", "INT8"], rows))
        faults = accuracy_faults(model, before, after) + ["it is no faster"] * (sum(times[1]) >= sum(times[0]))
        if faults:
            raise InputError(f"INT8 is not worth it, and nothing was written: {'; '.join(faults)}")
    print(f"Wrote {arguments.out}")


def write_quantised(model: Model, samples: Sequence[Record], folder: Path) -> None:
    # Imported after attr_perception.backends, which turns the runtime's telemetry off.
    from onnxruntime import quantization

    if not any(model.taxonomy.category_of(record.label) for record in samples):
        raise InputError("no object of the --train files has a category in the model")
    folder.mkdir()
    for name in files_of_model(model.folder):
        shutil.copyfile(model.folder / name, folder / Path(name).name)
    graph = onnx.load_model_from_string(read_graph(model, OBJECTS_GRAPH)).graph
    # Convolutions that read pixels stay FP32, which is both faster and more exact.
    stems = {weight.name for weight in graph.initializer if len(weight.dims) == 4 and weight.dims[1] in (3, 4)}
    quantization.quantize_static(
        folder / OBJECTS_GRAPH,
        folder / INT8_GRAPH,
        SimpleNamespace(get_next=partial(next, _graph_inputs(model, samples), None)),
        op_types_to_quantize=["Conv", "Relu", "Add"],
        nodes_to_exclude=[node.name for node in graph.node if stems.intersection(node.input)] + _tail(graph),
        per_channel=True,
        activation_type=quantization.QuantType.QUInt8,
    )
    add_file(folder, INT8_GRAPH, (folder / INT8_GRAPH).read_bytes())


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


def _graph_inputs(model: Model, samples: Sequence[Record]) -> Iterator[Inputs]:
    scene, names = Session(model, SCENE_GRAPH), Session(model, OBJECTS_GRAPH).inputs
    for record in samples:
        if category := model.taxonomy.category_of(record.label):
            rgb = read_image(record.image)
            instance = record.instance(*rgb.shape[:2])
            inputs = object_inputs(rgb, [instance], [category.index], model.preprocessing)
            inputs |= scene.run(scene_inputs(rgb, [instance.box], model.preprocessing))
            yield {name: inputs[name] for name in names}


def _scores(pipeline: Pipeline, datasets: Mapping[str, Sequence[Record]]) -> dict[str, Any]:
    together = Evaluation.join([evaluate_records(pipeline, records, name) for name, records in datasets.items()])
    return dict(score(together.as_given, pipeline.model.taxonomy)["attributes"])


def _milliseconds(model: Model, backend: Backend, count: int) -> float:
    scene, objects = probe_inputs(model, count)
    backend.set_scene(scene)
    runs = timeit.repeat(partial(backend.read_objects, objects), timer=time.process_time, number=1, repeat=30)
    return 1000 * min(runs)
