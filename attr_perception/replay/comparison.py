"""Two replays, or two evaluations, set against each other."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from attr_perception.errors import MALFORMED, InputError, blame, reason
from attr_perception.evaluation.changes import Case, Changes, changes_table, interval_text, scales_of
from attr_perception.evaluation.truth import matches
from attr_perception.files import atomic_output, read_json, write_json
from attr_perception.objects import UNKNOWN, Image, ObjectAttributes
from attr_perception.outputs.thumbnails import crop_jpeg
from attr_perception.pictures import read_image
from attr_perception.replay.lines import side_by_side
from attr_perception.replay.rendering import write_page
from attr_perception.replay.results import LINES, PAGE, REPORT, TRUTH
from attr_perception.replay.revisit import pictures_at
from attr_perception.schema import fold


class Comparison:
    """Each of `a` and `b` is a replay's folder, of one drive or many, or a file of `evaluate --json`."""

    def __init__(self, a: Path, b: Path) -> None:
        self._paths, self._changes = (a, b), Changes()
        self.notes: list[str] = []
        self.missing: list[str] = []
        """The drives that A has and B lacks."""
        self._reports: dict[str, Any] = {}
        first, second = map(_drives, self._paths)
        if len({isinstance(next(iter(each.values())), Path) for each in (first, second)}) > 1:
            raise InputError(f"of {a} and {b}, one is a replay and one an evaluation")
        if len(first) == len(second) == 1:
            second = dict(zip(first, second.values(), strict=True))
        self.missing = [name for name in first if name not in second]
        if len(self.missing) == len(first):
            raise InputError(f"{a} and {b} have no drive or dataset in common")
        if others := sorted(first.keys() ^ second.keys()):
            self.notes.append(f"left out, since only one of the two has them: {', '.join(others)}")
        for name in (name for name in first if name in second):
            with blame(f"{a} and {b}: {name}"):
                (self._add_replays if isinstance(first[name], Path) else self._add_evaluations)(
                    name, first[name], second[name]
                )

    def report(self) -> dict[str, Any]:
        (a, b), changes = self._paths, self._changes
        return {
            "a": str(a),
            "b": str(b),
            "notes": self.notes,
            "overall": changes.overall(),
            "drives": changes.by_drive(),
        }

    def write(self, out: Path, overwrite: bool) -> None:
        cases = self._changes.disagreements()
        crops = dict(self._crops(cases))
        listed = [
            {key: getattr(case, key) for key in ("drive", "attribute", "a", "b", "truth", "box")} for case in cases
        ]
        with atomic_output(out, overwrite, earlier_files) as draft:
            draft.mkdir()
            write_json(draft / REPORT, (report := self.report()) | {"disagreements": listed})
            shown = [entry | {"jpeg": crops.get(case)} for entry, case in zip(listed, cases, strict=True)]
            write_page(draft / PAGE, "comparison", report=report | {"disagreements": shown})

    def _add_replays(self, name: str, first: Path, second: Path) -> None:
        reports = [read_json(folder / REPORT) for folder in (first, second)]
        self._reports[name], scales = reports[1], scales_of(reports)
        truths = [folder / TRUTH for folder in (first, second) if (folder / TRUTH).is_file()][:1]
        shared = 0
        for moment, (of_a, of_b, *truth) in side_by_side([first / LINES, second / LINES, *truths]):
            shared += bool(of_a and of_b)
            for track, key, a, b, label, box in _aligned(of_a, of_b, truth[0] if truths else None):
                self._changes.add(Case(name, track, key, a, b, label, moment, box), scales.get(key))
        if not shared and all(report["objects"] for report in reports):
            raise InputError("they share no frame with objects; are they of the same drive?")

    def _add_evaluations(self, name: str, first: Any, second: Any) -> None:
        self._changes.add_results(name, first["results"], second["results"], scales_of([first, second]))

    def _crops(self, cases: Sequence[Case]) -> Iterator[tuple[Case, str | None]]:
        wanted: defaultdict[str, defaultdict[Any, list[Case]]] = defaultdict(lambda: defaultdict(list))
        for case in cases:
            wanted[case.drive][case.picture].append(case)
        for drive, by_picture in wanted.items():
            pictures: Iterator[tuple[Any, Image]] = (
                pictures_at(self._reports[drive], by_picture)
                if drive in self._reports
                else ((path, read_image(path)) for path in by_picture)
            )
            try:
                yield from (
                    (case, crop_jpeg(rgb, case.box)) for picture, rgb in pictures for case in by_picture[picture]
                )
            except (InputError, OSError) as error:
                self.notes.append(f"{drive} has no crops: {reason(error)}")


def earlier_files(folder: Path) -> Sequence[str]:
    with suppress(*MALFORMED):
        return (REPORT, PAGE) if {"overall", "disagreements"} <= read_json(folder / REPORT).keys() else ()
    return ()


def summary_text(report: dict[str, Any]) -> str:
    lines = [f"warning: {text}" for text in report["notes"]]
    lines.append(changes_table(report["overall"]))
    for name, changes in report["drives"].items() if len(report["drives"]) > 1 else ():
        lines += [
            f"{name}: {row['attribute']} is {row['verdict']} ({row['measure']}: {interval_text(row)})"
            for row in changes
            if row["verdict"]
        ]
    return "\n".join(lines)


def _drives(path: Path) -> dict[str, Any]:
    """By name, a drive's folder or a dataset's scores."""
    folder = path if path.is_dir() else path.parent
    if not path.exists():
        raise InputError(f"{path}: no such folder or file")
    document = read_json(path / REPORT if path.is_dir() else path)
    with blame(f"{path} is not the result of `replay` or of `evaluate --json`"):
        if "datasets" not in document:
            drives = document["drives"] if "frames" not in document else None
            found = (
                {Path(document["bag"]).stem: folder}
                if drives is None
                else {each["name"]: folder / each["name"] for each in drives if not each["error"]}
            )
        else:
            found = {
                name: each | {"scales": document.get("scales", {})}
                for name, each in document["datasets"].items()
                if "results" in each
            }
    if not found:
        raise InputError(f"{path} holds no results for single objects; run its command again")
    return found


def _aligned(
    of_a: list[ObjectAttributes], of_b: list[ObjectAttributes], truth: list[ObjectAttributes] | None
) -> Iterator[tuple[Any, ...]]:
    """Track, attribute, both values, the truth and the box. Without truth, objects are those that either has."""
    of_a, of_b = ([each for each in own if each.track_id] for own in (of_a, of_b))
    objects = truth
    if objects is None:
        paired = {id(each) for each in matches(of_b, of_a).values()}
        objects = of_a + [each for each in of_b if id(each) not in paired]
    found = [matches(own, objects) for own in (of_a, of_b)]
    for position, entry in enumerate(objects):
        a, b = (
            {fold(name): each.value for name, each in own[position].attributes.items()} if position in own else {}
            for own in found
        )
        if truth is None:
            track, labels = (position < len(of_a), entry.track_id), dict.fromkeys(a | b, "")
        else:
            track = (True, entry.track_id)
            labels = {
                fold(name): each.value
                for name, each in entry.attributes.items()
                if fold(each.value) not in ("", UNKNOWN)
            }
        for name, label in labels.items():
            yield track, f"{fold(entry.category)}.{name}", a.get(name, UNKNOWN), b.get(name, UNKNOWN), label, entry.box
