"""A table of labels that a model has given by looking at contact sheets."""

import csv
from collections.abc import Sequence
from itertools import zip_longest
from pathlib import Path

from attr_perception.datasets.records import Record
from attr_perception.errors import InputError, blame
from attr_perception.objects import ONE_OF
from attr_perception.schema import find_name, fold, one_of
from attr_perception.taxonomy import Taxonomy

Answers = dict[Record, dict[str, list[str]]]
"""By object and attribute, the values of which one is right."""


def read_answers(path: Path, records: Sequence[Record], taxonomy: Taxonomy) -> Answers:
    """Rows name their object by `image` and `id`. Columns that are no attribute of its category are passed over."""
    by_key = {(record.image.name, str(record.id)): record for record in records}
    with blame(str(path)), path.open(encoding="utf-8-sig", newline="") as stream:
        try:
            header, *lines = [[cell.strip() for cell in line] for line in csv.reader(stream, strict=True)] or [[]]
        except csv.Error as error:
            raise InputError("a quotation mark is not closed, or a cell is too long") from error
    if not {"image", "id"} <= set(map(fold, header)):
        raise InputError(f"{path}: needs the columns image and id, separated by commas")
    answers: Answers = {}
    for line, cells in enumerate(lines, 2):
        if any(cells[len(header) :]):
            raise InputError(f"{path}: row {line} has more cells than there are columns")
        if not any(cells):
            continue
        row = dict(zip_longest(map(fold, header), cells, fillvalue=""))
        record = by_key.get((row["image"], row["id"]))
        category = record and taxonomy.category_of(record.label)
        if not record or not category:
            raise InputError(
                f"{path}: row {line}: the input has no object {row['id']} of a known category in {row['image']}"
            )
        for column, cell in row.items():
            if cell and (name := find_name(column, category.attributes)):
                place, values = f"{path}: row {line}: {name}", category.attributes[name].values
                answers.setdefault(record, {})[name] = [one_of(value, values, place) for value in cell.split(ONE_OF)]
    if not answers:
        raise InputError(f"{path}: no cell holds a value of an attribute in the taxonomy")
    return answers
