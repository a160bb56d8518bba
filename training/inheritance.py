"""What a model that starts from another learns anew, and what it keeps exactly as it was."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from attr_perception.errors import InputError
from attr_perception.model.folder import Model, Part
from attr_perception.model.heads import Calibration, Head
from attr_perception.taxonomy import AttributeSpec, Category, Taxonomy
from attr_perception.training.recipe import Recipe

LEAST_TO_RELEARN = 20
"""Examples of each value. Trained on some of its values alone, an attribute forgets the others."""


def parent_part(recipe: Recipe) -> Part:
    """The network that a recipe with `start_from` starts from."""
    parent = Model.load(recipe.start_from or "")
    return next((parent.part_of[name] for name in recipe.categories if name in parent.part_of), parent.parts[0])


class Inheritance:
    """`counts` has the training data's examples of each value. It refuses a recipe that would forget something."""

    def __init__(self, parent: Model, taxonomy: Taxonomy, counts: NDArray[np.float64], freeze: bool) -> None:
        self.parent = parent
        self.kept: dict[tuple[str, str], Head] = {}
        """By category and attribute."""
        self.fixed_outputs = np.zeros(counts.shape, bool)
        self.notes: list[str] = []
        faults = []
        for category in taxonomy.categories.values():
            for spec in category.attributes.values():
                head = self.head_of(category, spec)
                seen = dict(zip(spec.values, counts[category.index, spec.outputs], strict=True))
                known = list(head.calibration.thresholds) if head else []
                needed = [value for value in known if value not in spec.withheld] or known
                scarce = [value for value in needed if seen.get(value, np.inf) < LEAST_TO_RELEARN]
                if head is None or not scarce:
                    continue
                place = f"{category.name}.{spec.name}"
                need = f"{LEAST_TO_RELEARN} examples each of {', '.join(scarce)}"
                if not freeze:
                    faults.append(f"{place} would forget, without {need}")
                elif lost := [value for value in known if value not in seen]:
                    faults.append(f"{place} lacks {', '.join(lost)} in the taxonomy, and to be relearnt needs {need}")
                elif not spec.gate and any(seen[value] for value in known):
                    self.notes.append(f"{place}: stays as it is, since relearning it needs {need}")
                self.kept[category.name, spec.name] = head
                self.fixed_outputs[category.index, spec.outputs] = [value in known for value in spec.values]
        if faults:
            advice = "Add such data" if freeze else "Set `freeze: yes`, add such data"
            raise InputError(
                "\n  ".join([f"`start_from`: {advice}, or take the attribute out of the taxonomy:", *faults])
            )

    @classmethod
    def of(cls, recipe: Recipe, taxonomy: Taxonomy, counts: NDArray[np.float64]) -> "Inheritance | None":
        return cls(Model.load(recipe.start_from), taxonomy, counts, recipe.freeze) if recipe.start_from else None

    def head_of(self, category: Category, spec: AttributeSpec) -> Head | None:
        return self.parent.heads.get(category.name, {}).get(spec.name)

    def calibration_of(self, category: Category, spec: AttributeSpec, trained: list[str]) -> Calibration | None:
        """The parent's. A value that it did not know is published from the attribute's `precision` at the least."""
        head = self.head_of(category, spec)
        if head is None:
            return None
        old = head.calibration.thresholds
        thresholds = {
            value: old.get(value, max(spec.precision, *old.values()))
            for value in spec.values
            if value in old or value in trained
        }
        return replace(head.calibration, thresholds=thresholds)
