"""What the pipeline asks of a runtime."""

from collections.abc import Iterator
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from attr_perception.model.crops import Inputs


class Backend(Protocol):
    """Runs the two graphs of one part of a model. The scene graph's outputs are inputs of the objects graph, by name.

    A graph may leave out inputs that it does not use. Calls for different cameras may follow each other in any order.
    """

    name: str

    def encode_scene(self, inputs: Inputs) -> Any:
        """The scene graph on crops.scene_inputs. Only `infer` can use the result."""

    def infer(self, inputs: Inputs, scene: Any) -> NDArray[np.float32]:
        """Logits [N, taxonomy.width] for crops.object_inputs of any N."""


def chunks(inputs: Inputs, size: int) -> Iterator[tuple[slice, Inputs]]:
    """The rows of each chunk, and its share of every array."""
    count = len(inputs["category"])
    for start in range(0, count, size):
        rows = slice(start, min(start + size, count))
        yield rows, {name: array[rows] for name, array in inputs.items()}
