"""The training loop, on Lightning."""

import logging
import math
import os
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import cv2
import lightning
import numpy as np
import torch
from lightning.pytorch.callbacks import ModelCheckpoint, TQDMProgressBar
from lightning.pytorch.loggers import TensorBoardLogger
from lightning.pytorch.strategies import DDPStrategy
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.utils.data import DataLoader

from attr_perception.errors import InputError
from attr_perception.networks.building import Network, infer_batch
from attr_perception.networks.glidenet import GlideNet
from attr_perception.networks.vadn import Vadn
from attr_perception.training.data.batches import Batch, Samples, TrainingBatches, collate
from attr_perception.training.data.lighting import relight
from attr_perception.training.distillation import Teachers
from attr_perception.training.objectives.classifier import ClassifierObjective
from attr_perception.training.objectives.glidenet import GlideNetObjective
from attr_perception.training.objectives.losses import AttributeLoss
from attr_perception.training.objectives.vadn import VadnObjective
from attr_perception.training.recipe import Recipe
from attr_perception.training.runs import Run

_WARM_UP = 0.03
_MAX_GRADIENT = 2

logger = logging.getLogger(__name__)


class Training(lightning.LightningModule):
    """Every step is seeded by its number, so a resumed run is the run that was never stopped."""

    def __init__(self, run: Run, network: Network, samples: Samples, workers: int) -> None:
        super().__init__()
        self.recipe = recipe = run.recipe
        self.samples, self.workers = samples, workers
        samples.favour_rare_values(recipe.balance)
        counts = samples.value_counts(weighted=True)
        loss = AttributeLoss(run.taxonomy, counts, recipe.balance, recipe.attribute_loss)
        self.objective = _objective(network, loss, counts, recipe)
        # Before DDP wraps the model, since it lays out its buckets as the gradients are then.
        self.objective.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.frozen = bool(recipe.start_from) and recipe.freeze
        # Not being a module, they stay out of checkpoints and of DDP.
        self.teachers = Teachers(recipe.teacher, run, network) if recipe.teacher else None

    def steps(self, epochs: float, world_size: int) -> int:
        return math.ceil(epochs * len(self.samples) / (self.recipe.batch_size * world_size))

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        logger.info("Resuming from step %d", checkpoint["global_step"])

    def on_fit_start(self) -> None:
        if self.trainer.is_global_zero:
            logger.info("Training on %d x %s in %s", self.trainer.world_size, self.device.type, self.trainer.precision)
        if self.device.type == "cpu":
            _keep_depthwise_in_fp32(self.objective)
        if self.teachers:
            self.teachers.move_to(self.device)

    def train_dataloader(self) -> DataLoader[Batch]:
        batches = TrainingBatches(self.samples, self.recipe.batch_size, self.recipe.augment, self.recipe.seed)
        return DataLoader(
            batches,
            batch_size=None,
            sampler=_BatchNumbers(self.trainer),
            num_workers=self.workers,
            pin_memory=self.device.type == "cuda",
            worker_init_fn=_use_one_thread,
        )

    def training_step(self, batch: Batch, _: int) -> Tensor:
        step, world_size = self.global_step, self.trainer.world_size
        torch.manual_seed(self.recipe.seed * 1_000_003 + step * world_size + self.global_rank)
        self.objective.train(not self.frozen)
        stage = 1 if step < self.steps(self.recipe.stage1_epochs, world_size) else 2
        if self.recipe.augment.enabled:
            batch |= {name: relight(batch[name], self.recipe.augment) for name in ("crops", "image")}
        if self.teachers and stage == 2:
            batch = self.teachers.teach(batch)
        loss: Tensor = self.objective(batch, stage)
        self.log(f"loss/stage{stage}", loss, prog_bar=True)
        return loss

    def on_before_optimizer_step(self, _: Any) -> None:
        nn.utils.clip_grad_norm_(self.objective.parameters(), _MAX_GRADIENT, foreach=True)

    def validation_step(self, batch: Batch, _: int) -> None:
        loss, category = self.objective.attribute_loss, batch["category"].long()
        logits = infer_batch(self.objective.network, batch)
        self.log(
            "loss/val", loss(logits, category, batch["target"]), prog_bar=True, batch_size=len(logits), sync_dist=True
        )

    def configure_optimizers(self) -> Any:
        recipe, groups = self.recipe, dict[tuple[bool, bool], list[Tensor]]()
        for name, parameter in self.objective.named_parameters():
            if parameter.requires_grad:
                groups.setdefault(("backbone" in name, parameter.ndim > 1 and not self.frozen), []).append(parameter)
        optimiser = torch.optim.AdamW(
            [
                {
                    "params": parameters,
                    "lr": recipe.learning_rate * (recipe.backbone_rate_factor if in_backbone else 1),
                    "weight_decay": recipe.weight_decay * decays,
                }
                for (in_backbone, decays), parameters in groups.items()
            ],
            # Fused on a GPU, gradients would still be scaled when they are clipped.
            fused=self.device.type == "cpu",
            foreach=self.device.type != "cpu",
        )
        schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda step: self._rate(step))
        return {"optimizer": optimiser, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}

    def _rate(self, step: int) -> float:
        if self.recipe.schedule == "constant":
            return 1
        if self.recipe.schedule == "vadn":
            return float(0.2 ** (step // self.steps(1, self.trainer.world_size)))
        total = self.trainer.max_steps
        return min((step + 1) / (_WARM_UP * total), 1) * (1 + math.cos(math.pi * step / total)) / 2


def _objective(
    network: Network, loss: AttributeLoss, counts: NDArray[np.float64], recipe: Recipe
) -> GlideNetObjective | VadnObjective | ClassifierObjective:
    if isinstance(network, Vadn):
        return VadnObjective(network, loss, counts, recipe)
    teacher_weight = recipe.teacher.weight if recipe.teacher else 0
    if isinstance(network, GlideNet):
        return GlideNetObjective(network, loss, teacher_weight)
    return ClassifierObjective(network, loss, teacher_weight)


class _BatchNumbers:
    def __init__(self, trainer: lightning.Trainer) -> None:
        self.trainer = trainer

    def __iter__(self) -> Iterator[int]:
        trainer = self.trainer
        for step in range(trainer.global_step, trainer.max_steps):
            yield step * trainer.world_size + trainer.global_rank


class _StepBar(TQDMProgressBar):
    """One bar for the whole run, which Lightning sees as a single epoch of unknown length."""

    def on_train_start(self, trainer: lightning.Trainer, *_: Any) -> None:
        self.train_progress_bar = self.init_train_tqdm()
        self.train_progress_bar.total = trainer.max_steps
        self.train_progress_bar.initial = self.train_progress_bar.n = trainer.global_step

    def on_train_epoch_start(self, *_: Any) -> None:
        pass


def fit(
    run: Run,
    network: Network,
    train: Samples,
    val: Samples,
    accelerator: str = "auto",
    devices: int = 1,
    nodes: int = 1,
    workers: int | None = None,
    precision: Any = None,
    training_of: Callable[[Run, Network, Samples, int], Training] = Training,
) -> None:
    """Train, from the run's checkpoint if it has one, and store the result in the run."""
    recipe = run.recipe
    on_gpu = accelerator != "cpu" and torch.cuda.is_available()
    if workers is None:
        # On a small CPU, loading in the training process is faster than taking a core from it.
        workers = min((os.cpu_count() or 1) // devices - 1, 16) if on_gpu else (os.cpu_count() or 1) // (4 * devices)
    training = training_of(run, network, train, max(workers, 0))
    total = sum(training.steps(epochs, devices * nodes) for epochs in (recipe.stage1_epochs, recipe.epochs))
    checkpoint = ModelCheckpoint(
        run.folder, run.checkpoint.stem, every_n_train_steps=recipe.checkpoint_steps, enable_version_counter=False
    )
    mixed: Any = "bf16-mixed" if on_gpu and torch.cuda.is_bf16_supported(False) else "16-mixed"
    trainer = lightning.Trainer(
        accelerator=accelerator,
        devices=devices,
        num_nodes=nodes,
        strategy=DDPStrategy(find_unused_parameters=True, broadcast_buffers=False) if devices * nodes > 1 else "auto",
        precision=precision or (mixed if on_gpu else "32-true"),
        max_steps=total,
        max_epochs=-1,
        val_check_interval=recipe.checkpoint_steps,
        check_val_every_n_epoch=None,
        num_sanity_val_steps=0,
        use_distributed_sampler=False,
        logger=TensorBoardLogger(run.folder, "tensorboard", version="", default_hp_metric=False),
        log_every_n_steps=min(20, total),
        callbacks=[checkpoint, _StepBar(refresh_rate=20 if on_gpu else 1)],
        enable_model_summary=False,
    )
    rows: Any = range(len(val))
    val_batches = DataLoader(rows, 256, collate_fn=lambda batch: collate([val.plain(row) for row in batch]))
    resume_from = run.checkpoint if run.checkpoint.exists() else None
    trainer.fit(training, val_dataloaders=val_batches, ckpt_path=resume_from, weights_only=True)
    if trainer.global_step < total:
        raise InputError(f"training stopped at step {trainer.global_step} of {total}; the same command resumes it")
    if trainer.is_global_zero:
        run.save_result(network, train.value_counts(weighted=False))


def quieten() -> None:
    """Lightning's advice and timm's note on the unused classifier are not the user's to act on."""
    warnings.filterwarnings("ignore", module="lightning")
    for name in ("lightning.pytorch", "timm"):
        logging.getLogger(name).setLevel(logging.ERROR)


def _keep_depthwise_in_fp32(model: nn.Module) -> None:
    """On the CPU, the backward pass of a strided depthwise convolution is 10 to 50 times slower in bfloat16."""
    for layer in model.modules():
        if isinstance(layer, nn.Conv2d) and layer.groups > 1:
            layer.register_forward_pre_hook(lambda _, inputs: inputs[0].float())
            layer.forward = torch.autocast("cpu", enabled=False)(layer.forward)  # type: ignore[method-assign]


def _use_one_thread(_: int) -> None:
    cv2.setNumThreads(0)
