"""A network's two ONNX graphs."""

import logging
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from attr_perception.model.crops import object_inputs, scene_inputs
from attr_perception.model.folder import OBJECTS_GRAPH, SCENE_GRAPH, part_file
from attr_perception.networks.building import Network
from attr_perception.objects import Instance

OPSET = 18


class _Graph(nn.Module):
    def __init__(self, network: nn.Module, method: Callable[..., Any], names: list[str]) -> None:
        super().__init__()
        self.network, self.method, self.names = network, method, names

    def forward(self, *tensors: Tensor) -> Any:
        result = self.method(**dict(zip(self.names, tensors, strict=True)))
        return tuple(result.values()) if isinstance(result, dict) else result


@torch.no_grad()
def write_graphs(network: Network, folder: Path, part: str) -> None:
    frame, instances = np.zeros((32, 32, 3), np.uint8), [Instance("", (4, 4, 20, 20))] * 3
    of_frame = _tensors(scene_inputs(frame, [], network.preprocessing))
    of_objects = _tensors(object_inputs(frame, instances, [0] * 3, network.preprocessing))
    features = network.scene(**of_frame)
    export_graph(network, network.scene, of_frame, [], list(features), folder / part_file(part, SCENE_GRAPH))
    export_graph(
        network,
        network.objects,
        of_objects | features,
        list(of_objects),
        ["logits"],
        folder / part_file(part, OBJECTS_GRAPH),
    )


def export_graph(
    network: nn.Module, method: Any, inputs: dict[str, Tensor], batched: list[str], outputs: list[str], path: Path
) -> None:
    objects = torch.export.Dim("objects")
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        program = torch.onnx.export(
            _Graph(network, method, list(inputs)).eval(),
            tuple(inputs.values()),
            input_names=list(inputs),
            output_names=outputs,
            dynamic_shapes=(tuple({0: objects} if name in batched else None for name in inputs),),
            opset_version=OPSET,
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    graph = program.model.graph
    for unused in [value for value in graph.inputs if not value.uses()]:
        graph.inputs.remove(unused)
    # The exporter records stack traces, with the paths of the machine that it ran on.
    graph.metadata_props.clear()
    for node in graph.all_nodes():
        node.metadata_props.clear()
        for value in (*node.inputs, *node.outputs):
            if value is not None:
                value.metadata_props.clear()
    program.save(path, external_data=False)


def _tensors(arrays: dict[str, Any]) -> dict[str, Tensor]:
    return {name: torch.from_numpy(array) for name, array in arrays.items()}
