"""What the pipeline asks of a runtime."""

from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from attr_perception.crops import Inputs


class Backend(Protocol):
    """Runs a model's two graphs. The scene graph's outputs are inputs of the objects graph, by name.

    A graph may leave out inputs that it does not use.
    """

    name: str

    def set_scene(self, inputs: Inputs) -> None:
        """Run the scene graph on crops.scene_inputs and keep its features for later calls."""

    def read_objects(self, inputs: Inputs) -> NDArray[np.float32]:
        """Logits [N, taxonomy.width] for crops.object_inputs of any N."""
