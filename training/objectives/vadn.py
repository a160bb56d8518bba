"""VADN's loss (section 3.3): the order of an object's attributes is chosen to suit what the network predicts."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from attr_perception.networks.layers import one_hot
from attr_perception.networks.sequence import SequenceDecoder
from attr_perception.networks.vadn import Vadn
from attr_perception.training.data.batches import Batch
from attr_perception.training.objectives.losses import AttributeLoss
from attr_perception.training.recipe import Recipe

_CATEGORY_WEIGHT = 0.1


class VadnObjective(nn.Module):
    """VADN's loss on its category and its sequence."""

    frequency: Tensor

    def __init__(
        self, network: Vadn, attribute_loss: AttributeLoss, counts: NDArray[np.float64], recipe: Recipe
    ) -> None:
        super().__init__()
        self.network, self.attribute_loss = network, attribute_loss
        self.order, self.unknown_penalty = recipe.order, recipe.unknown_penalty
        self.teacher_weight = recipe.teacher.weight if recipe.teacher else 0
        self.register_buffer("frequency", functional.pad(torch.from_numpy(counts).float(), (0, 2)), persistent=False)

    def forward(self, batch: Batch, stage: int) -> Tensor:
        network, category = self.network, batch["category"].long()
        scene = network.scene(batch["image"], batch["boxes"])
        state, category_logits = network.encode(batch["crops"], batch["masks"], batch["geometry"], **scene)
        loss = _CATEGORY_WEIGHT * functional.cross_entropy(category_logits, category)
        decoder = network.decoder
        if not isinstance(decoder, SequenceDecoder):
            logits = decoder(state, one_hot(category, network.category_count))
            return loss + self.attribute_loss(logits, category, batch["target"]) + self._distillation(logits, batch)
        # Targets are chosen outside autocast: its cache would keep weights without their gradients.
        with torch.autocast(state.device.type, enabled=False):
            state = state.float()
            labelled = functional.pad(self._draw_values(batch, category), (0, 2)) * (1 - decoder.forbidden[category])
            with torch.set_grad_enabled("teacher_rows" in batch):
                steps, predicted = decoder.unroll(state, category)
                loss_to_teacher = self._distillation(decoder.attribute_logits(steps, predicted, category), batch)
            return loss + loss_to_teacher + self.sequence_loss(decoder, state, predicted, category, labelled > 0)

    def sequence_loss(
        self, decoder: SequenceDecoder, state: Tensor, predicted: Tensor, category: Tensor, labelled: Tensor
    ) -> Tensor:
        """`predicted` is what the decoder says unaided; `labelled` [N, tokens] marks each object's known values."""
        fed, wanted = self.target_sequences(decoder, predicted, category, labelled)
        logits, _ = decoder.unroll(state, category, fed)
        logits = logits + functional.pad(self.attribute_loss.prior_offset[category], (0, 2))[:, None]
        losses = functional.cross_entropy(logits.transpose(1, 2), wanted, reduction="none")
        # Condition 1: an object without labels is skipped.
        live = decoder.before_end(wanted) * labelled.any(1, keepdim=True)
        punished = live * (wanted == decoder.unknown)
        kept = live - punished
        attribute_loss = (losses * kept).sum(1) / kept.sum(1).clamp(min=1)  # Equation 4
        punishment = (losses * punished).sum(1) / punished.sum(1).clamp(min=1)  # Equation 7
        return (attribute_loss + self.unknown_penalty * punishment).mean()  # Equation 6

    def target_sequences(
        self, decoder: SequenceDecoder, predicted: Tensor, category: Tensor, labelled: Tensor
    ) -> tuple[Tensor, Tensor]:
        """The tokens to feed the decoder, and those that it should answer."""
        if self.order == "frequency":
            rarest_first = -self.frequency[category]
            ordered = _chain(decoder, labelled, rarest_first, None)
            return ordered, ordered
        # Condition 4 starts from the first prediction if that is a label, and condition 3 from any label.
        start = torch.rand_like(labelled, dtype=torch.float32) + 2 * one_hot(predicted[:, 0], decoder.token_count)
        words = functional.normalize(decoder.word_vectors, dim=2)
        ordered = _chain(decoder, labelled, start, (words @ words.transpose(1, 2), category))
        # Condition 2: every label was predicted, so the order stays and the other predictions become `unknown`.
        predicted = torch.where(decoder.before_end(predicted) > 0, predicted, decoder.end)
        found = torch.zeros_like(labelled).scatter(1, predicted, True)
        complete = ~(labelled & ~found).any(1, keepdim=True)
        excused = torch.where(labelled.gather(1, predicted) | (predicted == decoder.end), predicted, decoder.unknown)
        return torch.where(complete, predicted, ordered), torch.where(complete, excused, ordered)

    def _distillation(self, logits: Tensor, batch: Batch) -> Tensor | float:
        return self.teacher_weight * self.attribute_loss.distillation(logits, batch) if "teacher_rows" in batch else 0

    def _draw_values(self, batch: Batch, category: Tensor) -> Tensor:
        """One value for each labelled attribute: a sequence cannot hold a list or a distribution."""
        loss, (allowed, soft) = self.attribute_loss, batch["target"].unbind(1)
        groups = loss.group_of[category]
        odds = torch.where(loss.spread(soft, groups) > 0, soft, allowed)
        if "teacher_rows" in batch:
            rows, teacher_odds = batch["teacher_rows"], torch.zeros_like(odds)
            with_prior = batch["teacher_logits"] + loss.prior_offset[category[rows]]
            teacher_odds[rows] = loss.log_softmax(with_prior, groups[rows]).exp() + 1e-9
            choices = loss.spread(allowed, groups)
            teacher_odds = teacher_odds * torch.where(choices > 0, allowed, 1) * (groups < loss.padding)
            # Beside a label the teacher counts `weight` times. Without one, a weight under 1 is how often it is heard.
            is_heard = (loss.spread(odds, groups) > 0) | (torch.rand_like(odds[:, :1]) < self.teacher_weight)
            odds, teacher_odds = (each / loss.spread(each, groups).clamp(min=1e-12) for each in (odds, teacher_odds))
            odds = odds + self.teacher_weight * teacher_odds * is_heard
        # The largest of odds / Exp(1) is a draw in proportion to the odds.
        race = odds / torch.empty_like(odds).exponential_().clamp(min=1e-9)
        best = loss.totals(torch.zeros_like(race), groups).scatter_reduce(1, groups, race, "amax")
        return ((race == best.gather(1, groups)) & (odds > 0)).float()


def _chain(
    decoder: SequenceDecoder, labelled: Tensor, preference: Tensor, similarity: tuple[Tensor, Tensor] | None
) -> Tensor:
    """The labels in order of preference, then `end`. With `similarity`, each next is the nearest to the last."""
    remaining, tokens = labelled, []
    for _ in range(decoder.steps):
        best = preference.masked_fill(~remaining, -torch.inf).argmax(1)
        token = torch.where(remaining.any(1), best, decoder.end)
        tokens.append(token)
        remaining = remaining.scatter(1, token[:, None], False)
        if similarity:
            table, category = similarity
            preference = table[category, token]
    return torch.stack(tokens, 1)
