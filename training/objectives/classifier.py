"""The loss of a plain classifier."""

from torch import Tensor, nn

from attr_perception.networks.building import infer_batch
from attr_perception.networks.classifier import Classifier
from attr_perception.training.data.batches import Batch
from attr_perception.training.objectives.losses import AttributeLoss


class ClassifierObjective(nn.Module):
    """The same in both stages."""

    def __init__(self, network: Classifier, attribute_loss: AttributeLoss, distillation_weight: float) -> None:
        super().__init__()
        self.network, self.attribute_loss, self.distillation_weight = network, attribute_loss, distillation_weight

    def forward(self, batch: Batch, stage: int) -> Tensor:
        logits = infer_batch(self.network, batch)
        loss: Tensor = self.attribute_loss(logits, batch["category"].long(), batch["target"])
        if "teacher_rows" in batch:
            return loss + self.distillation_weight * self.attribute_loss.distillation(logits, batch)
        return loss
