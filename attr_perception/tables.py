"""Tables for the terminal, which are Markdown too."""

from collections.abc import Iterable, Sequence
from typing import Any


def table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    cells = [header, ["---"] * len(header), *([_text(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in cells)


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    print(f"\n### {title}\n\n{table(header, rows)}", flush=True)


def _text(cell: Any) -> str:
    if isinstance(cell, float):
        return f"{cell:.3f}" if cell <= 1 else f"{cell:.1f}" if cell < 100 else f"{cell:.0f}"
    return "-" if cell is None else " ".join(str(cell).replace("|", "/").split())
