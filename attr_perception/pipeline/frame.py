"""One frame on its way through the pipeline."""

from collections.abc import Collection, Iterable, Mapping
from functools import cached_property
from typing import NamedTuple

from attr_perception.model.folder import Model
from attr_perception.model.heads import Head
from attr_perception.objects import Image, Instance, ObjectAttributes, Viewpoint
from attr_perception.pipeline.colour import WHITE, has_cast, has_colour, possible_lamps
from attr_perception.pipeline.estimators import Floats, Sight
from attr_perception.pipeline.statistics import FrameStatistics
from attr_perception.pipeline.validation import checked_image, checked_instances
from attr_perception.pipeline.views import visible_size
from attr_perception.taxonomy import LAMPS, UNREADABLE_PX, Category

_OPEN_GATE = 0.7
"""A gate's probability of `yes` below which it lowers the confidence of all else."""


class Sighting(NamedTuple):
    """An object of this frame whose label has a category, and the result that is being filled in for it."""

    instance: Instance
    category: Category
    heads: Mapping[str, Head]
    result: ObjectAttributes


class Frame:
    """A checked frame. `results` has an entry for every instance."""

    def __init__(
        self, rgb: Image, instances: Iterable[Instance], model: Model, viewpoint: Viewpoint | None = None
    ) -> None:
        self.statistics = FrameStatistics()
        self.rgb, self.viewpoint, self._model = checked_image(rgb), viewpoint, model
        self.results: list[ObjectAttributes] = []
        self.sightings: list[Sighting] = []
        self.inferred: set[int] = set()
        """The tracks that went through the network."""
        self.add(instances)

    @property
    def size(self) -> tuple[int, int]:
        return self.rgb.shape[0], self.rgb.shape[1]

    @property
    def categories(self) -> list[str]:
        return [each.category.name for each in self.sightings]

    @cached_property
    def _has_cast(self) -> bool:
        return has_cast(self.rgb)

    def add(self, instances: Iterable[Instance]) -> None:
        model = self._model
        for instance in checked_instances(instances, self.rgb):
            category = model.taxonomy.category_of(instance.label)
            name = category.name if category else ""
            result = ObjectAttributes(0, instance.instance_id, name, instance.box, {}, instance.label, instance.score)
            self.results.append(result)
            if category is None:
                self.statistics.unmapped_labels.add(instance.label)
            else:
                self.sightings.append(Sighting(instance, category, model.heads[name], result))
        boxes = [each.instance.box for each in self.sightings if each.category.name in model.coloured_categories]
        self.statistics.colourless = bool(boxes) and not has_colour(self.rgb, boxes)

    def leave_out(self, rows: Collection[int]) -> None:
        """These sightings keep their results, without a track or attributes."""
        self.sightings = [each for row, each in enumerate(self.sightings) if row not in rows]

    def sight_of(self, sighting: Sighting, probabilities: Mapping[str, Floats]) -> Sight:
        size, presence = 0.0 if self.statistics.frozen else visible_size(self.rgb, sighting.instance), 1.0
        self.statistics.illegible += size <= UNREADABLE_PX
        has_lamps = any(head.spec.lamps for head in sighting.heads.values())
        lamps = possible_lamps(self.rgb, sighting.instance.box) if has_lamps else set(LAMPS)
        for name, odds in probabilities.items():
            spec = sighting.heads[name].spec
            if spec.gate:
                presence *= min(float(odds[0]) / _OPEN_GATE, 1)
            if (
                spec.white_is_green
                and WHITE in lamps
                and sum(odds[spec.values.index(value)] for value in spec.white_is_green) >= spec.precision
            ):
                lamps.add("green")
        is_tinted = any(head.spec.is_paint for head in sighting.heads.values()) and self._has_cast
        return Sight(size, presence, not self.statistics.colourless, lamps, self.statistics.frozen, is_tinted)
