"""Markdown for the benchmark's results."""

import os
import platform
from collections.abc import Iterable, Sequence
from importlib import metadata
from pathlib import Path
from typing import Any

_PACKAGES = ("attr_perception", "numpy", "scipy", "onnxruntime", "torch", "timm", "tensorrt", "trackers")


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    lines = [header, ["---"] * len(header), *([_text(cell) for cell in row] for row in rows)]
    print(f"\n### {title}\n", *(f"| {' | '.join(line)} |" for line in lines), sep="\n", flush=True)


def _text(cell: Any) -> str:
    if isinstance(cell, float):
        return f"{cell:.3f}" if cell < 1 else f"{cell:.1f}" if cell < 100 else f"{cell:.0f}"
    return "-" if cell is None else " ".join(str(cell).replace("|", "/").split())


def describe_machine() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    processor = next((line.split(":")[1].strip() for line in lines if "model name" in line), platform.machine())
    versions = [
        f"{name} {found.version}" for name in _PACKAGES for found in list(metadata.distributions(name=name))[:1]
    ]
    cores, load = len(os.sched_getaffinity(0)), os.getloadavg()[0]
    return f"{processor}, {cores} cores, load {load:.1f}; Python {platform.python_version()}, {', '.join(versions)}"
