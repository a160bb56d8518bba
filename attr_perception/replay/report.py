"""report.json, report.html and the lines for the terminal."""

from pathlib import Path
from typing import Any

from attr_perception.files import write_json
from attr_perception.objects import UNKNOWN
from attr_perception.replay.gallery import Gallery
from attr_perception.replay.rendering import number, percent, write_page
from attr_perception.replay.results import PAGE, REPORT
from attr_perception.replay.thresholds import describe
from attr_perception.replay.to_label import FILE

_PAINTS = {
    UNKNOWN: "#eceff1",
    "red": "#ff8a80",
    "yellow": "#ffe557",
    "green": "#86dd94",
    "blue": "#8ab8ff",
    "brown": "#cfa888",
    "black": "#8d8d8d",
    "grey": "#c4c4c4",
    "white": "#ffffff",
}
_OTHER_PAINTS = ("#a5d8f3", "#d3b8f0", "#ffcf9e", "#9fe3d6", "#f7b6d8", "#b9c2fa", "#d9dfa0", "#c9b8ad")


def write_report(folder: Path, report: dict[str, Any], pictures: Gallery) -> None:
    mistakes = pictures.mistakes()
    listed = [{name: value for name, value in mistake.items() if name != "jpeg"} for mistake in mistakes]
    write_json(folder / REPORT, report | {"worst_mistakes": listed})
    content = {"warnings": _warnings(report), "mistakes": mistakes, "paints": _paints(report["timelines"])}
    write_page(folder / PAGE, "drive", report=report, frames=pictures.frames(), **content)


def summary_text(report: dict[str, Any]) -> str:
    lines = [f"{role}: {topic}" for role, topic in report["topics"].items() if topic]
    if "settings" in report and report["topics"]["segmentation"]:
        lines.append(f"segmentation_format: {report['settings']['segmentation_format']}")
    lines += [f"warning: {text}" for text in _warnings(report)]
    lines.append(f"{report['frames']} frames ({report['duration_s']:.1f} s) in {report['run_s']:.1f} s")
    if unmasked := report.get("images_without_mask"):
        lines.append(f"{unmasked} images had no mask; objects were carried to {report['work']['carried_frames']}")
    lines.append(_figures(report))
    if baseline := report.get("without_reuse"):
        lines.append(f"without reuse: {_figures(baseline)}")
    for cause, entry in report["drops"]["causes"].items():
        lines.append(f"dropped {entry['count']}: " + ": ".join(filter(None, (cause, entry["examples"][0]["detail"]))))
    if "to_label" in report:
        lines.append(f"{report['to_label']['objects']} objects to label are in {FILE}")
    return "\n".join(lines + list(map(describe, report["thresholds"])))


def _warnings(report: dict[str, Any]) -> list[str]:
    warnings = [*report["damage"], *report.get("notes", ())]
    if not report["objects"]:
        warnings.append("no frame has an object; check the segmentation topic and its format, or the detector")
    if frozen := report["work"].get("frozen_frames"):
        warnings.append(f"the picture stood still in {frozen} frames, which gave unknown; see --frozen-after-s")
    if grey := report["work"].get("colourless_frames"):
        warnings.append(f"{grey} frames have no colour (a mono or grey camera); what needs colour is unknown in them")
    if (truth := report["truth"]) and (missed := truth["objects"] - truth["matched_objects"]):
        warnings.append(f"{missed} of {truth['objects']} true objects have no result, and count as unknown")
    if truth and truth["not_published"]:
        warnings.append(f"never published, and counted as unknown: {', '.join(truth['not_published'])}")
    if truth and not truth["frames"]:
        warnings.append(f"no message on {report['topics']['truth']} has the stamp of a frame")
    return warnings


def _figures(run: dict[str, Any]) -> str:
    figures = [f"{run['tracks']} tracks", f"{number(run['flips_per_track'])} flips per track"]
    figures.append(f"unknown {percent(run['unknown_share'])}")
    if run["truth"]:
        figures += [f"{name} {percent(run['truth'][name])}" for name in ("accuracy", "precision")]
    if run["latency_ms"]:
        figures.append(f"pipeline {run['latency_ms']['pipeline']['mean']:.1f} ms a frame")
    return ", ".join(figures)


def _paints(timelines: list[dict[str, Any]]) -> dict[str, dict[str, str]]:
    paints: dict[str, dict[str, str]] = {}
    for track in timelines:
        for name, spans in track["spans"].items():
            known = paints.setdefault(name, dict(_PAINTS))
            for *_, value in spans:
                known.setdefault(value, _OTHER_PAINTS[(len(known) - len(_PAINTS)) % len(_OTHER_PAINTS)])
    return paints
