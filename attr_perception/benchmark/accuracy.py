"""What reuse costs or gains on labelled video."""

from typing import Any

from attr_perception.benchmark.measuring import score_scenes
from attr_perception.benchmark.scenes import Scene
from attr_perception.benchmark.speed.timings import with_our_model
from attr_perception.tables import print_table


def report_accuracy(title: str, scenes: list[Scene], settings: dict[str, Any]) -> None:
    rows = []
    for thresholds, changes in (("best guess", {"min_confidence": 0}), ("default", {})):
        for name, make in with_our_model(settings | changes | {"adapt_to_load": False}).items():
            scores = score_scenes(make, scenes)
            labels = sum(entry["count"] for entry in scores["attributes"].values())
            figures = (scores[key] for key in ("accuracy", "balanced_accuracy", "precision", "flips"))
            rows.append([thresholds, name, labels, *figures])
    header = ["Thresholds", "Contender", "Labels", "Accuracy", "Balanced", "Right if published", "Flips"]
    print_table(f"Accuracy on {title}", header, rows)


def report_light_changes(scene: Scene, settings: dict[str, Any]) -> None:
    rows = []
    for name, make in with_our_model(settings).items():
        if state := score_scenes(make, [scene])["attributes"].get("traffic_light.state"):
            rows.append([name, *(state[key] for key in ("true_changes", "changes_followed", "max_delay_frames"))])
    header = ["Contender", "Changes", "Published", "Longest delay, frames"]
    print_table(f"Changes of synthetic lights ({scene.name})", header, rows)
