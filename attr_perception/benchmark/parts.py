"""The benchmarks by name. Those that need ROS or torch are imported only when they run."""

import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from attr_perception.backends.onnx_runtime import FP32_NAME, INT8_NAME, int8_problem
from attr_perception.backends.selection import GPU_BACKENDS, gpu_problem
from attr_perception.benchmark.accuracy import report_accuracy, report_light_changes
from attr_perception.benchmark.footage.clips import jaad_scenes, stills_scene, with_detections
from attr_perception.benchmark.footage.fleet import report_fleet
from attr_perception.benchmark.identities import report_trackers
from attr_perception.benchmark.lights import report_lights
from attr_perception.benchmark.matching import report_weights
from attr_perception.benchmark.measuring import describe_machine
from attr_perception.benchmark.replay import report_replay
from attr_perception.benchmark.scenes import CROWDS, bdd_scenes, crowd_scene, kitti_root, kitti_scenes
from attr_perception.benchmark.speed.drives import Contest, report_drives
from attr_perception.benchmark.speed.gpu import report_gpu
from attr_perception.benchmark.speed.timings import has_torch, report_speed, untrained
from attr_perception.benchmark.vehicle.carrying import report_carrying
from attr_perception.benchmark.vehicle.detectors import report_detectors
from attr_perception.benchmark.vehicle.motion import report_motion
from attr_perception.errors import InputError
from attr_perception.model.folder import Model
from attr_perception.pipeline.settings import Settings
from attr_perception.schema import parse

DEFAULT_PARTS = ("drives", "speed", "accuracy", "tracker")
PARTS = (
    *DEFAULT_PARTS,
    "node",
    "soak",
    "replay",
    "lights",
    "matching",
    "ablations",
    "carrying",
    "detectors",
    "motion",
    "cameras",
    "fleet",
    "finetune",
)
_MOST_SIGHTINGS = 30_000
_ON_KITTI = {
    "tracker": report_trackers,
    "replay": report_replay,
    "matching": report_weights,
    "motion": report_motion,
    "fleet": report_fleet,
}


@dataclass(frozen=True)
class Benchmark:
    """What the parts run on. `settings` are the Pipeline's that the user gave."""

    settings: dict[str, Any]
    data: Path | None
    frames: int | None
    no_paper: bool
    minutes: float
    lights: Sequence[Path]
    precision: str | None
    jaad: Path | None
    val: Sequence[Path]
    stills: Sequence[Path]
    classifier: Path | None
    plot: Path | None

    def run(self, parts: Sequence[str]) -> bool:
        """Whether all that can fail has passed."""
        chosen = parse(Settings, self.settings)
        print(f"{describe_machine()}; model {chosen.model}, threads {chosen.threads}", flush=True)
        if not self.data:
            print("\nWithout --data, all that needs real data is left out.")
        lacks_int8 = any(map(int8_problem, Model.load(chosen.model).parts))
        # `auto` would take a GPU, and the peers run on the CPU.
        on_cpu = {"backend": FP32_NAME if lacks_int8 else INT8_NAME} | self.settings
        with tempfile.TemporaryDirectory() as folder:
            return False not in [self._run(part, on_cpu, Path(folder)) for part in parts]

    def _run(self, part: str, on_cpu: dict[str, Any], folder: Path) -> bool | None:
        data, frames = self.data, self.frames or 120
        if part == "drives":
            self._report_drives(on_cpu, folder)
        elif part == "speed":
            crowds = [crowd_scene(count, min(frames, _MOST_SIGHTINGS // count)) for count in CROWDS]
            report_speed(crowds, on_cpu, folder, not self.no_paper)
        elif part == "accuracy":
            clips = {"KITTI": kitti_scenes(data), "BDD100K": bdd_scenes(data)} if data else {}
            for title in filter(clips.get, clips):
                report_accuracy(title, clips[title], on_cpu)
            report_light_changes(crowd_scene(50, frames), on_cpu)
        elif part == "gpu":
            if problem := gpu_problem():
                raise InputError(f"--gpu: {problem}")
            subprocess.run(["nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader"], check=False)
            backends = [self.settings["backend"]] if "backend" in self.settings else GPU_BACKENDS
            return report_gpu(backends, frames, self.settings, folder, not self.no_paper)
        elif part == "node":
            _load("node.report_node")(data and kitti_root(data), self.frames or 600, self.settings)
        elif part == "soak":
            return bool(_load("soak.report_soak")(self.minutes, self.settings))
        elif part == "lights":
            for path in self.lights or ([data / "street" / "lights" / "val.json"] if data else []):
                report_lights(path, self.settings)
        elif part == "carrying":
            report_carrying(kitti_scenes(data) if data else [], self.jaad, frames, on_cpu)
        elif part == "detectors" and data:
            report_detectors(kitti_root(data), on_cpu)
        elif part == "cameras" and data:
            _load("vehicle.cameras.report_cameras")(kitti_root(data), self.frames or 1200, self.settings)
        elif part == "finetune" and data:
            model = str(parse(Settings, self.settings).model)
            _load("footage.finetuning.report_finetuning")(data / "street", self.val, folder, model)
        elif part == "ablations" and data:
            _load("ablations.report_ablations")(data / "street", folder, self.precision)
        elif data:
            _ON_KITTI[part](kitti_root(data))
        return None

    def _report_drives(self, on_cpu: dict[str, Any], folder: Path) -> None:
        if self.plot and self.plot.exists():
            raise InputError(f"--plot: {self.plot} exists")
        if self.plot and not (self.data or self.jaad):
            raise InputError("--plot needs video: give --data or --jaad")
        videos = {
            "KITTI, 10 Hz": kitti_scenes(self.data) if self.data else [],
            "JAAD, 30 Hz": list(map(with_detections, jaad_scenes(self.jaad))) if self.jaad else [],
        }
        if not (any(videos.values()) or self.stills):
            return
        if not (self.classifier or has_torch()):
            print("\nThe drives are left out: they need --classifier, or the `train` extra.")
            return
        classifier = self.classifier or untrained(folder, "classifier", parse(Settings, on_cpu).model)
        contest = Contest(on_cpu, classifier, is_trained=bool(self.classifier))
        report_drives(contest, videos, list(map(stills_scene, self.stills)), self.plot)


def _load(name: str) -> Any:
    return resolve_name(f"attr_perception.benchmark.{name}")
