"""Finished runs that give their logits for each training batch, as the student sees it."""

import torch
from torch import Tensor

from attr_perception.errors import InputError
from attr_perception.networks.building import Network, infer_batch
from attr_perception.networks.gating import Shape, resize
from attr_perception.schema import one_of
from attr_perception.training.data.batches import Batch
from attr_perception.training.recipe import Teacher
from attr_perception.training.runs import Run, open_runs
from attr_perception.training.transfer import lend_backbone


class Teachers:
    """The parts of a teacher's run that know some of the student's categories."""

    def __init__(self, teacher: Teacher, run: Run, student: Network) -> None:
        self._blend, known = teacher.blend, run.taxonomy.categories
        asked = {one_of(name, known, "teacher.categories:") for name in teacher.categories or known}
        self._parts: list[tuple[Network, Tensor]] = []
        for source in open_runs(teacher.run).values():
            if names := asked.intersection(run.recipe.categories or known, source.recipe.categories or known):
                network, _ = source.load_result()
                if (
                    source.taxonomy.layout() != run.taxonomy.layout()
                    or network.preprocessing.margin != student.preprocessing.margin
                ):
                    raise InputError(f"the teacher in {source.folder} needs this recipe's attributes and margin")
                self._parts.append((network, torch.tensor([known[name].index for name in names], dtype=torch.int32)))
        if not self._parts:
            raise InputError(f"the teacher in {teacher.run} has no category to teach this network")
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
                logits.append(infer_batch(network, _inputs_for(network, batch, own)).float())
        return batch | {"teacher_rows": torch.cat(rows), "teacher_logits": torch.cat(logits)} if rows else batch


def blend(batch: Batch, chances: Tensor) -> Batch:
    """Lets another object of its category show through some crops (mixup). Only a teacher can label those."""
    crops, category = batch["crops"].float(), batch["category"]
    is_blended = (torch.rand_like(chances) < chances) & (category == category.roll(1))
    share = torch.rand_like(chances) / 2 * is_blended
    return {
        "crops": crops.lerp(crops.roll(1, 0), share[:, None, None, None]),
        "target": batch["target"] * ~is_blended[:, None, None],
    }


def _inputs_for(network: Network, batch: Batch, rows: Tensor) -> Batch:
    inputs, wanted = {name: tensor[rows] for name, tensor in batch.items()}, network.preprocessing
    return inputs | {
        "image": _resized(inputs["image"], (wanted.scene_size,) * 2),
        "crops": _resized(inputs["crops"], wanted.crop_shape),
        "masks": _resized(inputs["masks"][..., None], wanted.crop_shape)[..., 0].round(),
    }


def _resized(pictures: Tensor, shape: Shape) -> Tensor:
    if pictures.shape[1:3] == shape:
        return pictures.float()
    return resize(pictures.float().permute(0, 3, 1, 2), shape).permute(0, 2, 3, 1)
