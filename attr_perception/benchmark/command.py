"""`attr-perception benchmark`."""

import argparse
import os
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from attr_perception import settings
from attr_perception.backends.model import Model
from attr_perception.backends.onnx_runtime import FP32_NAME, INT8_NAME, int8_problem
from attr_perception.backends.selection import GPU_BACKENDS, gpu_problem
from attr_perception.benchmark.accuracy import report_accuracy, report_light_changes
from attr_perception.benchmark.gpu import report_gpu
from attr_perception.benchmark.scenes import CROWDS, bdd_scenes, crowd_scene, kitti_root, kitti_scenes
from attr_perception.benchmark.speed import report_speed
from attr_perception.benchmark.tables import describe_machine
from attr_perception.errors import InputError

PARTS = ("speed", "accuracy", "tracker")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--data",
        type=Path,
        default=os.environ.get("ATTR_PERCEPTION_DATA") or None,
        help="KITTI MOTS, or a folder with native/kitti_mots and native/bdd100k (default: $ATTR_PERCEPTION_DATA)",
    )
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS, help="the parts to run")
    parser.add_argument("--frames", type=int, default=120, help="of each synthetic scene (default: 120)")
    parser.add_argument("--no-paper", action="store_true", help="leave out the paper's network, which takes longest")
    parser.add_argument("--gpu", action="store_true", help="instead, time both networks under the GPU backends")
    settings.add_arguments(parser, only=("model", "backend", "engine_dir", "threads"))


def run(arguments: argparse.Namespace) -> int:
    if arguments.frames < 1:
        raise InputError("--frames must be at least 1")
    keywords = settings.from_arguments(arguments)
    chosen = settings.Settings.from_keywords(**keywords)
    model = Model.load(chosen.model)
    print(f"{describe_machine()}; model {chosen.model}, threads {chosen.threads}", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        if arguments.gpu:
            return _run_on_gpu(arguments, keywords, Path(folder))
        # `auto` would take a GPU, and the peers run on the CPU.
        _run_on_cpu(arguments, {"backend": FP32_NAME if int8_problem(model) else INT8_NAME} | keywords, Path(folder))
    return 0


def _run_on_gpu(arguments: argparse.Namespace, keywords: dict[str, Any], folder: Path) -> int:
    if problem := gpu_problem():
        raise InputError(f"--gpu: {problem}")
    subprocess.run(["nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader"], check=False)
    backends = [arguments.backend] if arguments.backend else GPU_BACKENDS
    return 0 if report_gpu(backends, arguments.frames, keywords, folder, not arguments.no_paper) else 1


def _run_on_cpu(arguments: argparse.Namespace, keywords: dict[str, Any], folder: Path) -> None:
    data = arguments.data
    clips = {"KITTI": kitti_scenes(data), "BDD100K": bdd_scenes(data)} if data else {}
    if not data:
        print("\nWithout --data, the real clips and the tracker's scores are left out.")
    if "speed" in arguments.only:
        real = [scene for scenes in clips.values() for scene in scenes]
        crowds = [crowd_scene(count, arguments.frames) for count in CROWDS]
        report_speed(real + crowds, keywords, folder, not arguments.no_paper)
    if "accuracy" in arguments.only:
        for title, scenes in clips.items():
            if scenes:
                report_accuracy(title, scenes, keywords)
        report_light_changes(crowd_scene(50, arguments.frames), keywords)
    if "tracker" in arguments.only and data:
        from attr_perception.benchmark.identities import report_trackers

        report_trackers(kitti_root(data))
