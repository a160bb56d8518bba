"""Datasets for training, in any format."""

from collections.abc import Sequence
from typing import Any

from attr_perception.datasets.formats import read_dataset
from attr_perception.datasets.records import Record
from attr_perception.schema import fold
from attr_perception.taxonomy import ANY_LABEL, FLAG_VALUES

__all__ = ["flag_taxonomy", "read_dataset"]


def flag_taxonomy(records: Sequence[Record]) -> dict[str, Any]:
    """The taxonomy document of a dataset with positive and negative labels: one category that takes every object."""
    names = {name for record in records for name, values in record.attributes.items() if values[0] in FLAG_VALUES}
    flags = {fold(name): name for name in sorted(names, reverse=True)}
    return {"categories": {"object": {"labels": [ANY_LABEL], "flags": [flags[key] for key in sorted(flags)]}}}
