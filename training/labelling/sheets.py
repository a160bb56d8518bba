"""Contact sheets: a row of captioned pictures for each value."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from PIL import Image as Picture
from PIL import ImageDraw, ImageOps

from attr_perception.objects import Image

COLUMNS = 16
TILE = 96
LINE = 14


def spread(count: int) -> list[int]:
    """The places in a list of this length that fill a row evenly, from its first to its last."""
    return [int(place) for place in np.linspace(0, count - 1, min(count, COLUMNS)).round()]


def write_sheet(path: Path, rows: Mapping[str, Sequence[tuple[Image, str]]]) -> None:
    row_height = TILE + 2 * LINE
    sheet = Picture.new("RGB", (COLUMNS * TILE, max(len(rows), 1) * row_height))
    pen = ImageDraw.Draw(sheet)
    for row, (title, tiles) in enumerate(rows.items()):
        top = row * row_height
        pen.text((2, top), title, "yellow", font_size=LINE - 2)
        for column, (pixels, caption) in enumerate(tiles):
            sheet.paste(ImageOps.pad(Picture.fromarray(pixels), (TILE, TILE)), (column * TILE, top + LINE))
            pen.text((column * TILE + 2, top + LINE + TILE), caption, font_size=LINE - 3)
    sheet.save(path)
