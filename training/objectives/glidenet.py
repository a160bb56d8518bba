"""GlideNet's two stages (section 3.2), and the decoders that only Stage I uses."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from attr_perception.networks.gating import resize
from attr_perception.networks.glidenet import GlideNet, average_levels
from attr_perception.networks.layers import CategoryLinear, conv_block, one_hot
from attr_perception.training.data.batches import Batch
from attr_perception.training.objectives.losses import AttributeLoss

# Section 4: gp0, gp, gd, gc, lm, lc, la, ia and lc2.
LOSS_WEIGHTS = {
    "objectness": 1,
    "object_category": 0.01,
    "object_size": 0.5,
    "object_centre": 0.5,
    "mask": 0.1,
    "category": 0.01,
    "local_attributes": 1,
    "intrinsic_attributes": 1,
    "attributes": 1,
}


class GlideNetObjective(nn.Module):
    """GlideNet's loss in either stage."""

    def __init__(self, network: GlideNet, attribute_loss: AttributeLoss, distillation_weight: float) -> None:
        super().__init__()
        self.network, self.attribute_loss, self.distillation_weight = network, attribute_loss, distillation_weight
        config, categories, width = network.config, network.category_count, attribute_loss.group_of.shape[1]
        self.attribute_decoders = nn.ModuleDict(
            {
                name: CategoryLinear(categories, 3 * extractor.width, width)
                for name, extractor in (("local", config.local), ("intrinsic", config.intrinsic))
                if extractor
            }
        )
        self.mask_decoder = _mask_decoder(config.local.width, 16 * config.descriptor_width)
        self.detector = _detector(config.scene.width, categories) if config.scene else None

    def forward(self, batch: Batch, stage: int) -> Tensor:
        terms = self.stage_one(batch) if stage == 1 else self.stage_two(batch)
        weights = LOSS_WEIGHTS | {"distillation": self.distillation_weight}
        return torch.stack([weights[name] * term for name, term in terms.items()]).sum()

    def stage_one(self, batch: Batch) -> dict[str, Tensor]:
        """Equations 11 to 14."""
        network, category = self.network, batch["category"].long()
        levels = network.extract(batch["crops"], batch["masks"])
        mask_logits = resize(self.mask_decoder(_stack(levels["local"])).float(), batch["masks"].shape[-2:])
        terms = {
            "mask": functional.binary_cross_entropy_with_logits(mask_logits[:, 0], batch["masks"].float()),
            "category": functional.cross_entropy(network.category_logits(levels["local"]), category),
        }
        for name, decoder in self.attribute_decoders.items():
            logits = decoder(average_levels(levels[name]), one_hot(category, network.category_count))
            terms[f"{name}_attributes"] = self.attribute_loss(logits, category, batch["target"])
        if self.detector:
            grid = self.detector(_stack(network.extractors["scene"](network.normalise(batch["image"]))))
            terms |= detection_losses(grid.float(), batch["boxes"], batch["box_categories"])
        return terms

    def stage_two(self, batch: Batch) -> dict[str, Tensor]:
        """Equation 15."""
        network, category = self.network, batch["category"].long()
        levels = network.extract(batch["crops"], batch["masks"])
        category_logits = network.category_logits(levels["local"])
        scene = network.scene(batch["image"], batch["boxes"])["scene"]
        logits = network.interpret(levels, category_logits, batch["masks"], batch["geometry"], category, scene)
        terms = {
            "attributes": self.attribute_loss(logits, category, batch["target"]),
            "category": functional.cross_entropy(category_logits, category),
        }
        if "teacher_rows" in batch:
            terms["distillation"] = self.attribute_loss.distillation(logits, batch)
        return terms


def detection_losses(grid: Tensor, boxes: Tensor, categories: Tensor) -> dict[str, Tensor]:
    """Equation 11. `grid` is [N, 5 + categories, S, S]: objectness, centre, size in shares of the frame, category."""
    size = grid.shape[-1]
    image, slot = (categories >= 0).nonzero(as_tuple=True)
    corners = boxes[image, slot]
    centres = ((corners[:, :2] + corners[:, 2:]) / 2 * size).clamp(0, size - 1e-3)
    column, row = centres.long().unbind(1)
    present = torch.zeros_like(grid[:, 0])
    present[image, row, column] = 1
    cells = grid[image, :, row, column]
    return {
        "objectness": functional.binary_cross_entropy_with_logits(grid[:, 0], present),
        "object_centre": (cells[:, 1:3].sigmoid() - centres.frac()).square().sum(1).mean(),
        "object_size": (cells[:, 3:5].exp() - (corners[:, 2:] - corners[:, :2])).square().sum(1).mean(),
        "object_category": functional.cross_entropy(cells[:, 5:], categories[image, slot]),
    }


def _stack(levels: list[Tensor]) -> Tensor:
    """Equations 1 to 3."""
    return torch.cat([levels[0], *(resize(level, levels[0].shape[-2:]) for level in levels[1:])], 1)


def _mask_decoder(level_width: int, width: int) -> nn.Sequential:
    """Table 11; its sigmoid is in the loss."""
    widths = (3 * level_width, width, width // 2, width // 4)
    blocks = [
        nn.Sequential(conv_block(widths[step], widths[step + 1], nn.ReLU()), nn.Upsample(scale_factor=2))
        for step in range(3)
    ]
    return nn.Sequential(*blocks, conv_block(widths[3], 1, nn.Identity()))


def _detector(level_width: int, categories: int) -> nn.Sequential:
    """Table 10; its activations are in detection_losses."""
    return nn.Sequential(
        conv_block(3 * level_width, 2 * level_width, nn.ReLU()),
        conv_block(2 * level_width, level_width, nn.ReLU()),
        conv_block(level_width, 5 + categories, nn.Identity()),
    )
