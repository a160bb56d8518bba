"""The check that a GPU backend passes before its first use: the same probabilities as ONNX Runtime."""

import cv2
import numpy as np
from numpy.typing import NDArray

from attr_perception.backends.gpu import BATCH_SIZES
from attr_perception.backends.interface import Backend
from attr_perception.backends.model import Model
from attr_perception.crops import Inputs, object_inputs, scene_inputs
from attr_perception.objects import Instance

TOLERANCE = 0.05
"""The largest difference in any probability."""


class ParityError(RuntimeError):
    pass


def probe_inputs(model: Model, count: int = 8, seed: int = 0) -> tuple[Inputs, Inputs]:
    """Scene and object inputs from a random picture. Tiny and thin masks are among them: they overflow FP16 first."""
    random = np.random.default_rng(seed)
    patches = cv2.resize(random.integers(0, 256, (12, 20, 3), np.uint8), (640, 384), interpolation=cv2.INTER_CUBIC)
    rgb = np.asarray(patches + random.normal(0, 6, patches.shape)).clip(0, 255).astype(np.uint8)
    side = 48
    rows, columns = np.indices((side, side))
    masks = [
        np.hypot(rows - side / 2, columns - side / 2) < side / 2,
        (rows == side // 2) & (columns == side // 2),
        None,
        rows == columns,
        (rows < 2) & (columns < 2),
        columns > side / 2,
    ]
    instances = []
    for index in range(count):
        x, y, width, height = (float(number) for number in random.integers((0, 0, 4, 4), (400, 200, 240, 184)))
        instances.append(Instance("", (x, y, x + width, y + height), masks[index % len(masks)]))
    taught = [category.index for name, category in model.taxonomy.categories.items() if model.heads[name]]
    categories = [taught[index % len(taught)] for index in range(count)]
    return (
        scene_inputs(rgb, [instance.box for instance in instances], model.preprocessing),
        object_inputs(rgb, instances, categories, model.preprocessing),
    )


def largest_difference(
    model: Model, categories: NDArray[np.int32], logits: NDArray[np.float32], expected: NDArray[np.float32]
) -> float:
    """In any probability of the objects' own attributes. Not a number if a result is not finite."""
    differences = [0.0]
    with np.errstate(invalid="ignore"):
        for name, category in model.taxonomy.categories.items():
            rows = categories == category.index
            for head in model.heads[name].values():
                difference = head.probabilities(logits[rows]) - head.probabilities(expected[rows])
                differences.append(np.abs(difference).max(initial=0))
    return float(np.max(differences))


def check_parity(model: Model, backend: Backend, reference: Backend) -> None:
    """Runs every batch size, since each has its own kernels."""
    scene, objects = probe_inputs(model)
    reference.set_scene(scene)
    expected = reference.read_objects(objects)
    backend.set_scene(scene)
    for size in BATCH_SIZES:
        rows = (np.arange(size) + size) % len(expected)
        logits = backend.read_objects({name: array[rows] for name, array in objects.items()})
        difference = largest_difference(model, objects["category"][rows], logits, expected[rows])
        if not difference <= TOLERANCE:
            raise ParityError(
                f"a probability differs from ONNX Runtime's by {difference:.3f} in a batch of {size}, "
                f"and the limit is {TOLERANCE}"
            )
