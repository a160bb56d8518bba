"""A teacher that gives its logits for each training batch, as the student sees it."""

from collections.abc import Callable, Collection
from functools import partial

import torch
from torch import Tensor
from torch.nn import functional

from attr_perception.errors import InputError
from attr_perception.model.folder import Model
from attr_perception.networks.building import Network, infer_batch, load_network
from attr_perception.networks.gating import Shape
from attr_perception.schema import one_of
from attr_perception.taxonomy import Taxonomy
from attr_perception.training.data.batches import Batch
from attr_perception.training.recipe import Teacher
from attr_perception.training.runs import Run, open_runs
from attr_perception.training.transfer import lend_backbone


class Teachers:
    """The parts of a teacher that know some of the student's categories."""

    def __init__(self, teacher: Teacher, run: Run, student: Network) -> None:
        self._blend, self._margin, known = teacher.blend, student.preprocessing.margin, run.taxonomy.categories
        asked = {one_of(name, known, "teacher.categories:") for name in teacher.categories or known}
        self._parts: list[tuple[Network, Tensor]] = []
        for taxonomy, categories, load in _sources(teacher):
            if names := asked.intersection(run.recipe.categories or known, categories or known):
                if taxonomy.layout() != run.taxonomy.layout():
                    raise InputError(f"the teacher {teacher.run or teacher.model} needs this recipe's attributes")
                self._parts.append((load(), torch.tensor([known[name].index for name in names], dtype=torch.int32)))
        if not self._parts:
            raise InputError(f"the teacher {teacher.run or teacher.model} has no category to teach this network")
        if teacher.lend_backbone:
            lend_backbone(self._parts[0][0], student)

    def move_to(self, device: torch.device) -> None:
        self._parts = [
            (network.to(device, memory_format=torch.channels_last), categories.to(device))  # type: ignore[call-overload]
            for network, categories in self._parts
        ]

    @torch.no_grad()
    def teach(self, batch: Batch) -> Batch:
        """The batch, with `teacher_logits` for its `teacher_rows` if there are any."""
        taught = [torch.isin(batch["category"], categories) for _, categories in self._parts]
        batch = batch | blend(batch, self._blend * torch.stack(taught).any(0).float())
        rows, logits = [], []
        for (network, _), is_own in zip(self._parts, taught, strict=True):
            if len(own := is_own.nonzero()[:, 0]):
                rows.append(own)
                logits.append(infer_batch(network, _inputs_for(network, batch, own, self._margin)).float())
        if not rows:
            return batch
        return batch | {"teacher_rows": torch.cat(rows), "teacher_logits": torch.cat(logits)}


def blend(batch: Batch, chances: Tensor) -> Batch:
    """Lets another object of its category show through some crops (mixup). Only a teacher can label those."""
    crops, category = batch["crops"].float(), batch["category"]
    is_blended = (torch.rand_like(chances) < chances) & (category == category.roll(1))
    share = torch.rand_like(chances) / 2 * is_blended
    return {
        "crops": crops.lerp(crops.roll(1, 0), share[:, None, None, None]),
        "target": batch["target"] * ~is_blended[:, None, None],
    }


def _sources(teacher: Teacher) -> list[tuple[Taxonomy, Collection[str], Callable[[], Network]]]:
    if teacher.model:
        return [(part.taxonomy, part.heads, partial(load_network, part)) for part in Model.load(teacher.model).parts]
    assert teacher.run
    runs = open_runs(teacher.run).values()
    return [(run.taxonomy, run.recipe.categories, partial(_network_of, run)) for run in runs]


def _network_of(run: Run) -> Network:
    return run.load_result()[0]


def _inputs_for(network: Network, batch: Batch, rows: Tensor, margin: float) -> Batch:
    inputs, wanted = {name: tensor[rows] for name, tensor in batch.items()}, network.preprocessing
    zoom = (1 + 2 * wanted.margin) / (1 + 2 * margin)
    return inputs | {
        "image": _recut(inputs["image"], (wanted.scene_size,) * 2, 1),
        "crops": _recut(inputs["crops"], wanted.crop_shape, zoom),
        "masks": _recut(inputs["masks"][..., None], wanted.crop_shape, zoom)[..., 0].round(),
    }


def _recut(pictures: Tensor, shape: Shape, zoom: float) -> Tensor:
    """[N, H, W, channels], to this shape and with `zoom` times as much in view."""
    if pictures.shape[1:3] == shape and zoom == 1:
        return pictures.float()
    rows, columns = (zoom * ((torch.arange(side, device=pictures.device) + 0.5) / side * 2 - 1) for side in shape)
    grid = torch.stack(torch.meshgrid(columns, rows, indexing="xy"), 2).expand(len(pictures), -1, -1, -1)
    pixels = pictures.float().permute(0, 3, 1, 2)
    return functional.grid_sample(pixels, grid, padding_mode="border", align_corners=False).permute(0, 2, 3, 1)
