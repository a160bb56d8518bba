"""What can be asked for the probability of an attribute's values: prompts, labelled examples, or a trained model."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.special import softmax

from attr_perception.datasets.labels import labels_of
from attr_perception.datasets.records import Record, pictures_of
from attr_perception.errors import InputError
from attr_perception.objects import Image, Instance
from attr_perception.pipeline import Pipeline
from attr_perception.taxonomy import AttributeSpec, Category, Taxonomy
from attr_perception.training.data.targets import mirror_order
from attr_perception.training.labelling.encoder import Encoder, Vector, cut_out

BATCH = 8
_WEIGHT_DECAY = 0.02
_TIGHTER = 0.06
_LEAST_OVERLAP = 0.6
"""Of the two views' distributions."""

View = tuple[Image, dict[Record, Instance]]
Opinion = Mapping[AttributeSpec, NDArray[Any]]
"""By attribute, the probability of each value. An attribute that the teacher cannot judge is left out."""
Asked = Mapping[Category, Sequence[AttributeSpec]]


class Teacher(ABC):
    """It gives opinions on the attributes in `asked`."""

    def __init__(self, taxonomy: Taxonomy, asked: Asked) -> None:
        self.taxonomy, self.asked = taxonomy, asked

    @abstractmethod
    def opinions(self, views: Iterator[View]) -> Iterator[tuple[Record, Opinion]]: ...

    def specs_of(self, record: Record) -> Sequence[AttributeSpec]:
        category = self.taxonomy.category_of(record.label)
        return self.asked[category] if category else ()


class Prompted(Teacher):
    """Shares probability among the values by their prompts. Each scores as its best, so more do not win by number."""

    def __init__(self, taxonomy: Taxonomy, asked: Asked, encoder: Encoder, temperature: float) -> None:
        super().__init__(taxonomy, asked)
        self._encoder, self._temperature = encoder, temperature

    def opinions(self, views: Iterator[View]) -> Iterator[tuple[Record, Opinion]]:
        for record, embedding in _embeddings(self._encoder, views):
            yield record, {spec: self._probabilities(embedding, spec) for spec in self.specs_of(record)}

    def _probabilities(self, embedding: Vector, spec: AttributeSpec) -> NDArray[Any]:
        scores = [max(self._encoder.likeness(embedding, text) for text in spec.prompts[value]) for value in spec.values]
        return np.asarray(softmax(np.array(scores) / self._temperature))


class Probed(Teacher):
    """A linear layer on a frozen encoder for each attribute, fitted to labelled examples."""

    def __init__(
        self, taxonomy: Taxonomy, asked: Asked, encoder: Encoder, examples: Sequence[Record], min_pixels: int
    ) -> None:
        super().__init__(taxonomy, asked)
        self._encoder = encoder
        large = (each for each in examples if each.pixels >= min_pixels)
        labels = {record: found for record in large if (found := self._labels(record))}
        embeddings = dict(_embeddings(encoder, pictures_of(labels)))
        self._layers = {}
        for spec in (spec for specs in asked.values() for spec in specs):
            own = [record for record in embeddings if spec in labels[record]]
            allowed = np.array([np.isin(spec.values, labels[record][spec]) for record in own])
            if len(np.unique(allowed, axis=0)) < 2:
                raise InputError(f"the examples have fewer than two values of {spec.name}")
            self._layers[spec] = _fit_layer(np.array([embeddings[record] for record in own]), allowed)

    def opinions(self, views: Iterator[View]) -> Iterator[tuple[Record, Opinion]]:
        for record, embedding in _embeddings(self._encoder, views):
            yield (
                record,
                {
                    spec: softmax(np.append(embedding, np.float32(1)) @ self._layers[spec])
                    for spec in self.specs_of(record)
                },
            )

    def _labels(self, record: Record) -> dict[AttributeSpec, Sequence[str]]:
        category = self.taxonomy.category_of(record.label)
        labels = [each for each in labels_of(record, category) if each.spec in self.asked[category]] if category else []
        return {each.spec: each.certain for each in labels if each.certain}


class Modelled(Teacher):
    """A trained model. It is believed only where it says much the same of the mirror image in a tighter box."""

    def __init__(self, taxonomy: Taxonomy, asked: Asked, pipeline: Pipeline) -> None:
        super().__init__(taxonomy, asked)
        self._pipeline = pipeline

    def opinions(self, views: Iterator[View]) -> Iterator[tuple[Record, Opinion]]:
        for rgb, instances in views:
            categories = [self.taxonomy.category_of(record.label) for record in instances]
            mirrors = [bool(category and category.mirrorable) for category in categories]
            first = self._pipeline.explain(rgb, instances.values())[1]
            second: dict[int, Mapping[str, Vector]] = {}
            for mirror in set(mirrors):
                rows = {row: each for row, each in enumerate(instances.values()) if mirrors[row] == mirror}
                others = [_other_view(each, rgb.shape[1] if mirror else 0) for each in rows.values()]
                picture = np.ascontiguousarray(rgb[:, ::-1]) if mirror else rgb
                second.update(zip(rows, self._pipeline.explain(picture, others)[1], strict=True))
            for row, (record, category) in enumerate(zip(instances, categories, strict=True)):
                if category and first[row] and second[row]:
                    yield record, self._agreed(category, first[row], second[row])

    def _agreed(self, category: Category, first: Mapping[str, Vector], second: Mapping[str, Vector]) -> Opinion:
        vectors = np.zeros((2, category.width))
        for name, spec in category.attributes.items():
            if len(first.get(name, ())) == len(spec.values):
                vectors[:, spec.outputs] = first[name], second[name]
        if category.mirrorable:
            vectors[1] = vectors[1, mirror_order(category, category.width)]
        pairs = {spec: vectors[:, spec.outputs] for spec in self.asked[category]}
        return {spec: pair.mean(0) for spec, pair in pairs.items() if pair.min(0).sum() >= _LEAST_OVERLAP}


def _other_view(instance: Instance, mirrored_width: int) -> Instance:
    x0, y0, x1, y1 = instance.box
    mask = instance.mask
    if mirrored_width:
        x0, x1, mask = mirrored_width - x1, mirrored_width - x0, None if mask is None else mask[:, ::-1]
    trim_x, trim_y = (side * _TIGHTER * (mask is None) for side in (x1 - x0, y1 - y0))
    return Instance(instance.label, (x0 + trim_x, y0 + trim_y, x1 - trim_x, y1 - trim_y), mask)


def _embeddings(encoder: Encoder, views: Iterator[View]) -> Iterator[tuple[Record, Vector]]:
    cut_outs = (
        (record, cut_out(rgb, each, encoder.size)) for rgb, instances in views for record, each in instances.items()
    )
    while batch := dict(islice(cut_outs, BATCH)):
        yield from zip(batch, encoder.embed(list(batch.values())), strict=True)


def _fit_layer(embeddings: NDArray[np.float32], allowed: NDArray[np.bool_]) -> NDArray[np.float32]:
    """[features + 1, values]. Logistic regression, in which a list label counts as any of its values."""
    middle, spread = embeddings.mean(0), embeddings.std(0).mean() + 1e-9
    features, ruled_out = torch.from_numpy((embeddings - middle) / spread), torch.from_numpy(~allowed)
    weights, bias = (torch.zeros(rows, allowed.shape[1], requires_grad=True) for rows in (features.shape[1], 1))
    optimiser = torch.optim.LBFGS([weights, bias], max_iter=200, line_search_fn="strong_wolfe")

    def cost() -> Any:
        optimiser.zero_grad()
        surprise = -(features @ weights + bias).log_softmax(1).masked_fill(ruled_out, -1e4).logsumexp(1).mean()
        loss = surprise + _WEIGHT_DECAY * weights.square().sum()
        loss.backward()
        return loss

    optimiser.step(cost)
    scaled = weights.detach().numpy() / spread
    return np.vstack([scaled, bias.detach().numpy() - middle @ scaled])
