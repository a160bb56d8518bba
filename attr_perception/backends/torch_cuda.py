"""PyTorch on a CUDA GPU, for machines without TensorRT."""

import gc
import logging
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import torch
from torch import Tensor, nn

from attr_perception.backends.gpu import BATCH_SIZES, MAX_BATCH, GpuBackend
from attr_perception.backends.parity import ParityError, check_parity, probe_inputs
from attr_perception.backends.regions import PIXELS, region_arrays
from attr_perception.errors import InputError
from attr_perception.model.folder import LOGITS, Part
from attr_perception.networks.building import load_network

_WARM_UP_RUNS = 2

Captured = TypeVar("Captured")
logger = logging.getLogger(__name__)


def open_torch(part: Part, on_status: Callable[[str], None]) -> "TorchBackend":
    if not torch.cuda.is_available():
        raise InputError(f"torch {torch.__version__} sees no CUDA GPU")

    def checked(half: bool) -> TorchBackend:
        backend = TorchBackend(part, half)
        check_parity(part, backend)
        return backend

    on_status("recording PyTorch's CUDA graphs")
    try:
        return checked(half=True)
    except ParityError as error:
        logger.warning("PyTorch runs this model in fp32, since in fp16 %s", error)
    return checked(half=False)


def cut_crops(
    region_pixels: Tensor, region_rows: Tensor, row_weights: Tensor, region_columns: Tensor, column_weights: Tensor
) -> Tensor:
    """From what backends/regions.py stages."""
    channels = region_pixels[region_rows + region_columns].view(torch.uint8)[..., :3]
    return (channels * (row_weights * column_weights)).sum((3, 4)).round()


class TorchBackend(GpuBackend):
    """A Backend that replays the PyTorch network as CUDA graphs."""

    name = "torch"

    def __init__(self, part: Part, half: bool) -> None:
        self.precision = "fp16" if half else "fp32"
        self._half = half
        # Freeing an earlier backend's memory in the middle of a capture would spoil the capture.
        gc.collect()
        self._network: Any = load_network(part).to("cuda").to(memory_format=torch.channels_last)
        for layer in self._network.modules():
            # Autocast would convert these weights again in every run. All else keeps FP32 weights.
            if half and isinstance(layer, nn.Conv2d | nn.Linear):
                layer.half()
        scene, objects = probe_inputs(part, MAX_BATCH)
        del objects["crops"]
        regions = region_arrays(part.preprocessing.crop_shape, MAX_BATCH)
        self._scene_inputs, self._object_inputs = list(scene), list(objects)
        self._taps = [name for name in regions if name != PIXELS]
        tensors = {name: torch.from_numpy(array) for name, array in (scene | objects | regions).items()}
        tensors[LOGITS] = torch.zeros(MAX_BATCH, part.taxonomy.width)
        self._host = {name: tensor.pin_memory() for name, tensor in tensors.items()}
        self._device = {name: tensor.to("cuda") for name, tensor in tensors.items()}
        self._pinned = {name: tensor.numpy() for name, tensor in self._host.items()}
        torch.cuda.synchronize()

        self._stream = torch.cuda.Stream()
        # The features stay in the scene graph's own memory, where the objects' graphs read them.
        self._scene, self._features = self._capture(self._compute_scene, pool=None)
        self._launch_scene()
        pool = torch.cuda.graph_pool_handle()
        self._objects = {
            size: self._capture(partial(self._compute_objects, size), pool)[0] for size in reversed(BATCH_SIZES)
        }

    def _compute_scene(self) -> dict[str, Tensor]:
        return dict(self._network.scene(**{name: self._device[name] for name in self._scene_inputs}))

    def _compute_objects(self, size: int) -> None:
        inputs = {name: self._device[name][:size] for name in self._object_inputs}
        crops = cut_crops(self._device[PIXELS], **{name: self._device[name][:size] for name in self._taps})
        self._device[LOGITS][:size].copy_(self._network.objects(crops, **inputs, **self._features))

    def _capture(self, compute: Callable[[], Captured], pool: Any) -> tuple[torch.cuda.CUDAGraph, Captured]:
        graph = torch.cuda.CUDAGraph()
        with torch.no_grad(), torch.autocast("cuda", torch.float16, enabled=self._half, cache_enabled=False):
            # cuDNN and cuBLAS set themselves up in the first runs, which cannot be captured.
            with torch.cuda.stream(self._stream):
                for _ in range(_WARM_UP_RUNS):
                    compute()
            self._wait()
            with torch.cuda.graph(graph, pool=pool, stream=self._stream, capture_error_mode="thread_local"):
                result = compute()
        return graph, result

    def _launch_scene(self) -> None:
        with torch.cuda.stream(self._stream):
            for name in self._scene_inputs:
                self._device[name].copy_(self._host[name], non_blocking=True)
            self._scene.replay()

    def _upload_pixels(self, count: int) -> None:
        with torch.cuda.stream(self._stream):
            self._device[PIXELS][:count].copy_(self._host[PIXELS][:count], non_blocking=True)

    def _launch_objects(self, size: int) -> None:
        with torch.cuda.stream(self._stream):
            for name in self._object_inputs + self._taps:
                self._device[name][:size].copy_(self._host[name][:size], non_blocking=True)
            self._objects[size].replay()
            self._host[LOGITS][:size].copy_(self._device[LOGITS][:size], non_blocking=True)

    def _wait(self) -> None:
        self._stream.synchronize()
