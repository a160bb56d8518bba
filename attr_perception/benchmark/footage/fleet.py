"""`replay` on many bags, with one job and with two."""

import json
import tempfile
from pathlib import Path

from attr_perception.benchmark.measuring import isolated
from attr_perception.benchmark.replay import command
from attr_perception.tables import print_table


def measure_fleet(kitti: Path) -> list[list[float]]:
    rows: list[list[float]] = []
    with tempfile.TemporaryDirectory() as folder:
        bag = Path(folder, "bag")
        command("convert", kitti, "--out", bag, "--sequence", "0001")
        links = [bag.with_name(f"drive{number}") for number in range(200)]
        for link in links:
            link.symlink_to(bag)
        for count, jobs in ((20, 1), (20, 2), (200, 2)):
            out = Path(folder, f"out{len(rows)}")
            seconds, _, megabytes = command("replay", *links[:count], "--out", out, "--jobs", jobs)
            frames = sum(drive["frames"] for drive in json.loads((out / "report.json").read_text())["drives"])
            rows.append([count, jobs, seconds, frames / seconds, megabytes])
    return rows


def report_fleet(kitti: Path) -> None:
    print_table("A fleet", ["Bags", "Jobs", "Seconds", "Frames a second", "Memory, MB"], isolated(measure_fleet, kitti))
