"""The check that a GPU backend passes before its first use: the same probabilities as ONNX Runtime."""

import io
import math
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from attr_perception.backends.gpu import BATCH_SIZES
from attr_perception.backends.interface import Backend, chunks
from attr_perception.backends.onnx_runtime import OnnxRuntimeBackend
from attr_perception.model.crops import Inputs, object_inputs, scene_inputs
from attr_perception.model.folder import LOGITS, Part, list_file
from attr_perception.objects import Instance

TOLERANCE = 0.05
"""The largest difference in any probability."""
PROBES = 12
"""Two of each kind of mask."""
PROBES_FILE = "probes.npz"
"""The probes and ONNX Runtime's answers, so that a GPU can be checked where that does not start, as on some Jetsons."""


class Probes(NamedTuple):
    """Made-up inputs, and the logits that they must give."""

    scene: Inputs
    objects: Inputs
    logits: NDArray[np.float32]


class ParityError(RuntimeError):
    """A backend does not give what ONNX Runtime gives."""


def probe_inputs(part: Part, count: int = PROBES, seed: int = 0) -> tuple[Inputs, Inputs]:
    """Scene and object inputs from a random picture. Tiny and thin masks are among them: they overflow FP16 first."""
    random = np.random.default_rng(seed)
    # Flat patches keep the stored probes small.
    rgb = random.integers(0, 256, (12, 20, 3), np.uint8).repeat(32, 0).repeat(32, 1)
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
    trained = [part.taxonomy.categories[name].index for name, heads in part.heads.items() if heads]
    categories = [trained[index % len(trained)] for index in range(count)]
    return (
        scene_inputs(rgb, [instance.box for instance in instances], part.preprocessing),
        object_inputs(rgb, instances, categories, part.preprocessing),
    )


def differences(
    part: Part, categories: NDArray[np.int32], logits: NDArray[np.float32], expected: NDArray[np.float32]
) -> NDArray[np.float64]:
    """For each object, the largest in any probability of its attributes. Not a number where a logit is not finite."""
    largest = np.where(np.isfinite(logits).all(1), 0.0, np.nan)
    for name, heads in part.heads.items():
        rows = (categories == part.taxonomy.categories[name].index) & ~np.isnan(largest)
        for head in heads.values():
            gaps = np.abs(head.probabilities(logits[rows]) - head.probabilities(expected[rows]))
            largest[rows] = np.maximum(largest[rows], gaps.max(1))
    return largest


def require_agreement(part: Part, gaps: NDArray[np.float64]) -> None:
    if np.isnan(gaps).any():
        raise ParityError("a result is not finite")
    # A sequence decoder feeds back its likeliest word, so at a near tie any rounding can send an object another way.
    excused = len(gaps) // PROBES if part.network.get("decoder") == "sequence" else 0
    if np.count_nonzero(gaps > TOLERANCE) > excused:
        raise ParityError(f"a probability differs from ONNX Runtime's by {gaps.max():.3f}; the limit is {TOLERANCE}")


def store_probes(part: Part) -> None:
    scene, objects, logits = _answered_probes(part)
    arrays: dict[str, Any] = scene | objects | {LOGITS: logits}
    np.savez_compressed(part.path(PROBES_FILE), **arrays)
    list_file(part.path(PROBES_FILE))


@lru_cache(maxsize=1)
def _answered_probes(part: Part) -> Probes:
    scene, objects = probe_inputs(part)
    if part.checksum(PROBES_FILE):
        with np.load(io.BytesIO(part.read(PROBES_FILE)), allow_pickle=False) as stored:
            return Probes(
                {name: stored[name] for name in scene}, {name: stored[name] for name in objects}, stored[LOGITS]
            )
    reference = OnnxRuntimeBackend(part)
    return Probes(scene, objects, reference.infer(objects, reference.encode_scene(scene)))


def check_parity(part: Part, backend: Backend) -> None:
    """Runs every probe at every batch size, since each size has its own kernels."""
    scene, objects, expected = _answered_probes(part)
    features = backend.encode_scene(scene)
    for size in BATCH_SIZES:
        rows = np.arange(math.ceil(PROBES / size) * size) % PROBES
        batch = {name: array[rows] for name, array in objects.items()}
        logits = np.concatenate([backend.infer(chunk, features) for _, chunk in chunks(batch, size)])
        gaps = differences(part, batch["category"], logits, expected[rows])
        require_agreement(part, np.array([gaps[rows == probe].max() for probe in range(PROBES)]))
