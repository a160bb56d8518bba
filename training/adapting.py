"""The training step of `finetune`: it learns a camera, while its features of all else stay those of its parent."""

from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from enum import IntEnum, auto
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from attr_perception.model.folder import Part
from attr_perception.networks.building import Network, infer_batch, load_network
from attr_perception.taxonomy import Taxonomy
from attr_perception.training.data.batches import Batch, Samples
from attr_perception.training.data.lighting import relight
from attr_perception.training.loop import Training
from attr_perception.training.runs import Run

_EARLY_WEIGHTS, _EARLY_WEIGHTS_BESIDE_GATES = 80_000, 5_000
_KEPT_WEIGHT, _DISGUISED_WEIGHT = 0.7, 7.0
"""Of the drift of features. Stand-ins are less varied than real pictures, so they must hold it harder."""
_PICTURES = ("crops", "image")


class Role(IntEnum):
    """What a sample is for."""

    LEARNT = auto()
    """The camera's, as it is."""
    KEPT = auto()
    """Another camera's."""
    DISGUISED = auto()
    """The camera's, standing in for another's."""


class Adapting(Training):
    """`roles` are by sample. `gains`, by channel, take the camera's cast out."""

    def __init__(
        self, run: Run, network: Network, samples: Samples, workers: int, parent: Part, roles: Tensor, gains: Tensor
    ) -> None:
        super().__init__(run, network, samples, workers)
        self.parent = load_network(parent).requires_grad_(False)
        self.roles, self.gains = roles, gains
        self.taxonomy = parent.taxonomy
        self.objective.attribute_loss.calibrate(parent)
        _fix_late_layers(network)

    def training_step(self, batch: Batch, _: int) -> Tensor:
        torch.manual_seed(self.global_step)
        self.eval()
        category, roles = batch["category"].long(), self.roles.to(self.device)[batch["samples"]]
        is_learnt, is_disguised, target = roles == Role.LEARNT, roles == Role.DISGUISED, batch["target"]
        seen = batch | {name: batch[name].float() for name in _PICTURES}
        neutral = self._without_cast(seen, is_disguised)
        seen["crops"][is_disguised], seen["image"][is_disguised] = _disguised(neutral["crops"]), neutral["image"]
        seen |= {name: relight(seen[name], self.recipe.augment) for name in _PICTURES}

        with _features_of(self.objective.network) as features, _features_of(self.parent) as parents:
            logits, taught = infer_batch(self.objective.network, seen), infer_batch(self.parent, seen)
        if is_learnt.any():
            without_cast = infer_batch(self.parent, self._without_cast(seen, is_learnt))
            taught[is_learnt] = better_logits(without_cast, taught[is_learnt], category[is_learnt], self.taxonomy)

        loss = self.objective.attribute_loss
        lesson = {"category": category, "teacher_rows": torch.arange(len(category)), "teacher_logits": taught}
        total: Tensor = loss(logits, category, target) + loss.distillation(logits, lesson, overruled=target.sum(1))
        if not is_learnt.all():
            drifts = [_drift(own[~is_learnt], old[~is_learnt]) for own, old in zip(features, parents, strict=True)]
            weights = torch.where(is_disguised[~is_learnt], _DISGUISED_WEIGHT, _KEPT_WEIGHT)
            total = total + (weights * torch.stack(drifts).sum(0)).mean()
        self.log("loss", total, prog_bar=True)
        return total

    def _without_cast(self, batch: Batch, rows: Tensor) -> Batch:
        chosen = {name: each[rows] for name, each in batch.items()}
        return chosen | {name: (chosen[name] * self.gains.to(self.device)).clamp(max=255) for name in _PICTURES}


def better_logits(without_cast: Tensor, with_cast: Tensor, categories: Tensor, taxonomy: Taxonomy) -> Tensor:
    """Those without the cast, but for colours. Nothing brings paint back under sodium lamps, so there the less sure
    view teaches; and taking a cast out could turn a yellow lamp green."""
    better = without_cast.clone()
    for category in taxonomy.categories.values():
        for spec in (spec for spec in category.attributes.values() if spec.needs_colour or spec.lamps):
            plain, cast = (each[:, spec.outputs].softmax(1).amax(1) for each in (without_cast, with_cast))
            rows = (categories == category.index) & ((cast < plain) | bool(spec.lamps))
            better[rows, spec.outputs] = with_cast[rows, spec.outputs]
    return better


def _fix_late_layers(network: Network) -> None:
    """A new camera changes what a backbone's first layers see, and squeeze-and-excite can tell it from others."""
    counts, parameters = Counter[str](), dict(network.named_parameters())
    gates = {name for name in parameters if ".se." in name}
    early = _EARLY_WEIGHTS_BESIDE_GATES if gates else _EARLY_WEIGHTS
    for name, weights in parameters.items():
        owner, is_in_backbone, _ = name.partition("backbone")
        weights.requires_grad_(bool(is_in_backbone) and (counts[owner] < early or name in gates))
        counts[owner] += weights.numel()


def _disguised(crops: Tensor) -> Tensor:
    """In other colours, and sharper: the nearest thing at hand to other cameras' pictures."""
    grey, chance = crops.mean(3, keepdim=True), torch.rand(2, len(crops), 1, 1, 1, device=crops.device)
    channels = torch.rand(len(crops), 1, 1, 3, device=crops.device).argsort(3).expand_as(crops)
    coloured = (grey + (crops.gather(3, channels) - grey) * (0.5 + 2 * chance[0])).permute(0, 3, 1, 2)
    detail = coloured - functional.avg_pool2d(coloured, 5, 1, 2, count_include_pad=False)
    return (coloured + 1.5 * chance[1] * detail).permute(0, 2, 3, 1).clamp(0, 255)


@contextmanager
def _features_of(network: nn.Module) -> Iterator[list[Tensor]]:
    """What its backbones give meanwhile."""
    features: list[Tensor] = []

    def keep(_layer: nn.Module, _inputs: Any, output: Tensor | list[Tensor]) -> None:
        features.extend(output if isinstance(output, list) else [output])

    with ExitStack() as hooks:
        for name, layer in network.named_modules():
            if name.endswith("backbone"):
                hooks.enter_context(layer.register_forward_hook(keep))
        yield features


def _drift(own: Tensor, parents: Tensor) -> Tensor:
    """By sample."""
    spread = parents.float().transpose(0, 1).flatten(1).var(1, correction=0).mean()
    return (own - parents).float().square().flatten(1).mean(1) / spread.clamp(min=1e-3)
