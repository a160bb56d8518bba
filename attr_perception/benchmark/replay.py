"""Speed and memory of `replay` on a KITTI MOTS clip and on ten times that clip, and the cost of decoding at 1080p."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np

from attr_perception.benchmark.measuring import isolated
from attr_perception.inputs.camera import Camera
from attr_perception.inputs.formats.cityscapes import Cityscapes, id_image
from attr_perception.objects import Instance

KITTI_HZ = 10


def command(*arguments: object) -> tuple[float, float, float]:
    """Wall seconds with start-up, CPU seconds, and peak megabytes."""
    started = time.perf_counter()
    line = [sys.executable, "-m", "attr_perception", *map(str, arguments)]
    with subprocess.Popen(line, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {' '.join(line)}")
    return time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def measure_replay(kitti: Path, sequence: str, laps: int, runs: int) -> str:
    with tempfile.TemporaryDirectory() as folder:
        bag, out = Path(folder, "bag"), Path(folder, "out")
        command("convert", kitti, "--out", bag, "--sequence", *[sequence] * laps)
        measured = [command("replay", bag, "--out", out, "--overwrite") for _ in range(runs)]
        frames = json.loads((out / "report.json").read_text())["frames"]
    wall_s, cpu_s, megabytes = map(statistics.median, zip(*measured, strict=True))
    speed = frames / KITTI_HZ / wall_s
    return f"{frames} frames: {wall_s:.2f} s, {speed:.1f}x real time, {cpu_s:.2f} s of CPU, peak {megabytes:.0f} MB"


def measure_decoding(count: int) -> str:
    """Ellipses of 30 to 250 pixels; every fifth is a light with no instance number."""
    random, instances = np.random.default_rng(0), []
    for number in range(count):
        width, height = random.integers(30, 250, 2).tolist() if number % 5 else (15, 36)
        x, y = random.integers(0, (1920 - width, 1080 - height)).tolist()
        mask = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (width, height)).view(bool)
        instances.append(Instance("car" if number % 5 else "traffic light", (x, y, x + width, y + height), mask))
    ids = id_image(instances, 1080, 1920)[0]
    ids[ids // 1000 == 19] = 19
    layout = {"height": 1080, "width": 1920, "is_bigendian": 0}
    image = SimpleNamespace(encoding="bgr8", step=3 * 1920, data=bytes(3 * ids.size), **layout)
    masks = SimpleNamespace(encoding="16UC1", step=2 * 1920, data=ids.tobytes(), **layout)
    reader, seconds = Cityscapes({}), []
    for _ in range(100):
        started = time.perf_counter()
        Camera().decode(image)
        reader.read(masks)
        seconds.append(time.perf_counter() - started)
    return f"decoding 1080p with {count} objects: {1e3 * statistics.median(seconds):.1f} ms"


def report_replay(kitti: Path) -> None:
    for laps in (1, 10):
        # A process's peak memory starts at its parent's.
        print(isolated(measure_replay, kitti, "0000", laps, 3), flush=True)
    for count in (15, 50, 200):
        print(measure_decoding(count))
