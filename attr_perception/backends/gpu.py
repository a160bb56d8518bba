"""What the GPU backends share: batches of fixed sizes, staged in pinned memory."""

from abc import ABC, abstractmethod

import numpy as np
from numpy.typing import NDArray

from attr_perception.backends.interface import chunks
from attr_perception.backends.regions import PIXELS, stage_regions
from attr_perception.model.crops import Inputs, Region
from attr_perception.model.folder import LOGITS

BATCH_SIZES = (1, 2, 4, 8, 16, 32)
"""A CUDA graph has fixed shapes, so there is one for each of these, and a batch is padded to the next."""
MAX_BATCH = BATCH_SIZES[-1]


class GpuBackend(ABC):
    """A Backend that stages its inputs in pinned memory and replays CUDA graphs."""

    name: str
    precision: str
    _pinned: Inputs
    """The graphs' inputs and the logits, at the largest batch. The scene's features never leave the GPU."""

    _scene_on_gpu: Inputs | None = None

    def encode_scene(self, inputs: Inputs) -> Inputs:
        """The GPU holds the features of one scene. Another camera's are computed again from their inputs."""
        self._scene_on_gpu = None
        # The last scene may still be on its way out of the pinned memory.
        self._wait()
        self._stage(inputs)
        self._launch_scene()
        self._scene_on_gpu = inputs
        return inputs

    def infer(self, inputs: Inputs, scene: Inputs) -> NDArray[np.float32]:
        """It also takes crops.uncut_inputs, and then cuts the crops on the GPU."""
        if scene is not self._scene_on_gpu:
            self.encode_scene(scene)
        logits = np.empty((len(inputs["category"]), self._pinned[LOGITS].shape[1]), np.float32)
        for rows, chunk in chunks(inputs, MAX_BATCH):
            count = rows.stop - rows.start
            self._stage(chunk)
            if PIXELS in self._pinned:
                regions = chunk["regions"] if "regions" in chunk else map(Region.whole, chunk["crops"])
                self._upload_pixels(stage_regions(list(regions), self._pinned))
            self._launch_objects(next(size for size in BATCH_SIZES if size >= count))
            self._wait()
            logits[rows] = self._pinned[LOGITS][:count]
        return logits

    def _stage(self, inputs: Inputs) -> None:
        for name, array in inputs.items():
            if name in self._pinned:
                self._pinned[name][: len(array)] = array

    @abstractmethod
    def _launch_scene(self) -> None:
        """Queue the upload and the scene graph."""

    @abstractmethod
    def _upload_pixels(self, count: int) -> None:
        """Queue it. Their number varies, so no CUDA graph can hold it."""

    @abstractmethod
    def _launch_objects(self, size: int) -> None:
        """Queue the upload, the objects graph and the download, for the first `size` rows."""

    @abstractmethod
    def _wait(self) -> None:
        """Return when all that was queued is done."""
