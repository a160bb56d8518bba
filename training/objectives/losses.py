"""Losses on logits in the taxonomy's layout, where each attribute is a choice among its own values."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from attr_perception.model.folder import Part
from attr_perception.taxonomy import Taxonomy
from attr_perception.training.data.batches import Batch

_LEAST_PRIOR = 0.02
_DISTILLATION_TEMPERATURE = 2.0


class AttributeLoss(nn.Module):
    """Targets are those of targets.target_vectors. Losses are summed over attributes and averaged over objects."""

    group_of: Tensor
    prior_offset: Tensor
    temperature: Tensor

    def __init__(self, taxonomy: Taxonomy, counts: NDArray[np.float64], balance: float, kind: str = "softmax") -> None:
        super().__init__()
        self.kind = kind
        # The padding of narrow categories is one more group, which no label falls in.
        self.padding = max(len(category.attributes) for category in taxonomy.categories.values())
        group_of = torch.full(counts.shape, self.padding)
        offset = np.zeros(counts.shape, np.float32)
        for category in taxonomy.categories.values():
            for number, spec in enumerate(category.attributes.values()):
                group_of[category.index, spec.outputs] = number
                seen = counts[category.index, spec.outputs]
                if not (spec.number or spec.gate):
                    offset[category.index, spec.outputs] = np.log((seen / max(seen.sum(), 1e-9)).clip(_LEAST_PRIOR))
        self.register_buffer("group_of", group_of, persistent=False)
        # Logit adjustment (Menon et al., 2021): the prior explains the imbalance, so the network need not.
        self.register_buffer("prior_offset", balance * torch.from_numpy(offset), persistent=False)
        self.register_buffer("temperature", torch.ones(counts.shape), persistent=False)

    def calibrate(self, part: Part) -> None:
        """Makes it a loss on the confidences that the part publishes, so that its calibration goes on holding."""
        for name, heads in part.heads.items():
            for head in heads.values():
                place, fitted = (part.taxonomy.categories[name].index, head.spec.outputs), head.calibration
                self.prior_offset[place] = torch.tensor([fitted.offsets.get(value, 0) for value in head.spec.values])
                self.temperature[place] = fitted.temperature

    def forward(self, logits: Tensor, category: Tensor, target: Tensor) -> Tensor:
        allowed, soft = target.unbind(1)
        logits = (logits.float() + self.prior_offset[category]) / self.temperature[category]
        groups = self.group_of[category]
        if self.kind == "bce":
            wanted = torch.where(
                self.spread(soft, groups) > 0, soft, allowed / self.spread(allowed, groups).clamp(min=1)
            )
            labelled = self.spread(wanted, groups) > 0
            losses = functional.binary_cross_entropy_with_logits(logits, wanted, reduction="none")
            return (losses * labelled).sum() / labelled.sum().clamp(min=1)
        log_odds = self.log_softmax(logits, groups)
        choices = self.totals(allowed, groups)
        in_list = self.totals(log_odds.exp() * allowed, groups).clamp(min=1e-20).log() * (choices > 1)
        single = allowed * (choices.gather(1, groups) == 1)
        return -(in_list.sum() + (torch.maximum(single, soft) * log_odds).sum()) / len(logits)

    def distillation(self, logits: Tensor, batch: Batch, overruled: Tensor | None = None) -> Tensor:
        """Zero for the objects that no teacher has seen, and for the attributes in which `overruled` marks a value."""
        rows = batch["teacher_rows"]
        groups = self.group_of[batch["category"][rows].long()]
        ours = self.log_softmax(logits[rows] / _DISTILLATION_TEMPERATURE, groups)
        theirs = self.log_softmax(batch["teacher_logits"] / _DISTILLATION_TEMPERATURE, groups)
        is_taught = (groups < self.padding) & (overruled is None or self.spread(overruled, groups) == 0)
        divergence = (theirs.exp() * (theirs - ours) * is_taught).sum()
        return _DISTILLATION_TEMPERATURE**2 * divergence / len(logits)

    def log_softmax(self, logits: Tensor, groups: Tensor) -> Tensor:
        logits = logits.float()
        peaks = self._per_group(logits).scatter_reduce(1, groups, logits.detach(), "amax", include_self=False)
        shifted = logits - peaks.gather(1, groups)
        return shifted - self.spread(shifted.exp(), groups).log()

    def totals(self, values: Tensor, groups: Tensor) -> Tensor:
        return self._per_group(values).scatter_add(1, groups, values)

    def spread(self, values: Tensor, groups: Tensor) -> Tensor:
        """At each position, the sum over its attribute."""
        return self.totals(values, groups).gather(1, groups)

    def _per_group(self, values: Tensor) -> Tensor:
        return values.new_zeros(len(values), self.padding + 1)
