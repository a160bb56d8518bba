"""What got better or worse from A to B, with confidence intervals over tracks."""

import heapq
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtrit

from attr_perception.errors import InputError
from attr_perception.evaluation.tally import differ
from attr_perception.objects import ONE_OF, UNKNOWN, Box
from attr_perception.scale import Scale
from attr_perception.schema import fold, parse
from attr_perception.tables import table

LEAST_TRACKS, MOST_DISAGREEMENTS = 3, 48
_HIGHER_IS_BETTER = {"right": True, "wrong": False, "answered": True}

Results = Sequence[dict[str, Any]]
"""As in StillScores."""


class Case(NamedTuple):
    """One attribute of one object in one picture."""

    drive: str
    track: Hashable
    attribute: str
    """As `category.attribute`."""
    a: str
    b: str
    truth: str
    """Empty where there is none."""
    picture: Any
    box: Box


class Changes:
    """Cases in, changes out. The frames of a track are much alike, so a track counts as one observation."""

    def __init__(self) -> None:
        self._counts: defaultdict[tuple[str, str], dict[tuple[str, Hashable], list[int]]] = defaultdict(dict)
        """By attribute and measure, and by drive and track: the cases, and those that count for A and for B."""
        self._disagreements: dict[tuple[str, Hashable, str], tuple[tuple[float, ...], Case]] = {}

    def add(self, case: Case, scale: Scale | None) -> None:
        known = [value != UNKNOWN for value in (case.a, case.b)]
        right = [is_right(value, case.truth, scale) for value in (case.a, case.b)]
        wrong = [answered and not hit for answered, hit in zip(known, right, strict=True)]
        for measure, hits in ({"right": right, "wrong": wrong} if case.truth else {"answered": known}).items():
            counts = self._counts[case.attribute, measure].setdefault((case.drive, case.track), [0, 0, 0])
            counts[:] = counts[0] + 1, counts[1] + hits[0], counts[2] + hits[1]
        if differ(case.a, case.b, scale) and not all(right):
            x0, y0, x1, y1 = case.box
            # What B got newly wrong comes first, then where both answer, then what is easiest to see.
            interest = (
                bool(case.truth) * (wrong[1] - wrong[0] / 2) * (wrong[0] != wrong[1]),
                all(known),
                (x1 - x0) * (y1 - y0),
            )
            key = (case.drive, case.track, case.attribute)
            if key not in self._disagreements or interest > self._disagreements[key][0]:
                self._disagreements[key] = interest, case

    def add_results(self, name: str, first: Results, second: Results, scales: Mapping[str, Scale]) -> None:
        of_a, of_b = ({(each["image"], *each["box"]): each for each in results} for results in (first, second))
        if not of_a.keys() & of_b.keys():
            raise InputError("they share no object; are they of the same data?")
        for place, entry in (of_a | of_b).items():
            answers = [each.get(place, {}).get("answers", {}) for each in (of_a, of_b)]
            for key, (_, truth) in (answers[0] | answers[1]).items():
                a, b = (each[key][0] if key in each else UNKNOWN for each in answers)
                case = Case(name, entry["track"], key, a, b, truth, Path(entry["image"]), tuple(entry["box"]))
                self.add(case, scales.get(key))

    def overall(self) -> list[dict[str, Any]]:
        return [_change(*key, tracks.values()) for key, tracks in sorted(self._counts.items())]

    def by_drive(self) -> dict[str, list[dict[str, Any]]]:
        drives = defaultdict(list)
        for key, tracks in sorted(self._counts.items()):
            own = defaultdict(list)
            for (drive, _), counts in tracks.items():
                own[drive].append(counts)
            for drive, rows in own.items():
                drives[drive].append(_change(*key, rows))
        return dict(drives)

    def disagreements(self) -> list[Case]:
        """The most telling, and at most one for an attribute of a track."""
        return [
            case
            for _, case in heapq.nlargest(MOST_DISAGREEMENTS, self._disagreements.values(), key=lambda each: each[0])
        ]


def is_right(value: str, truth: str, scale: Scale | None) -> bool:
    return value != UNKNOWN and any(
        not differ(fold_text(value), fold_text(each), scale) for each in truth.split(ONE_OF)
    )


def fold_text(value: str) -> str:
    """A number keeps its sign."""
    return value if value.lstrip("-").replace(".", "").isdecimal() else fold(value)


def _change(attribute: str, measure: str, tracks: Iterable[list[int]]) -> dict[str, Any]:
    """The interval is Student's, on the variance from leaving out each track in turn, so that no long one decides."""
    cases, of_a, of_b = np.array(list(tracks), float).T
    a, b, count = float(of_a.sum() / cases.sum()), float(of_b.sum() / cases.sum()), len(cases)
    interval, verdict = None, ""
    if count >= LEAST_TRACKS:
        gains = of_b - of_a
        variance = (count - 1) * ((gains.sum() - gains) / (cases.sum() - cases)).var()
        reach = float(stdtrit(count - 1, 0.975) * np.sqrt(variance))
        interval = [max(b - a - reach, -1), min(b - a + reach, 1)]
        if abs(b - a) > reach:
            verdict = "better" if (b > a) == _HIGHER_IS_BETTER[measure] else "worse"
    figures = {"cases": int(cases.sum()), "tracks": count, "a": a, "b": b, "interval": interval, "verdict": verdict}
    return {"attribute": attribute, "measure": measure} | figures


def is_worse(change: Mapping[str, Any], margin: float) -> bool:
    """By more than `margin`, throughout its interval."""
    return change["verdict"] == "worse" and min(map(abs, change["interval"])) > margin


def interval_text(change: Mapping[str, Any]) -> str:
    return "{:+.1f} to {:+.1f}".format(*(100 * end for end in change["interval"])) if change["interval"] else "too few"


def changes_table(changes: Iterable[Mapping[str, Any]]) -> str:
    header = ["Attribute", "Share that is", "Tracks", "A", "B", "Change in points, 95%", ""]
    rows = (
        [row["attribute"], row["measure"], row["tracks"], row["a"], row["b"], interval_text(row), row["verdict"]]
        for row in changes
    )
    return table(header, rows)


def scales_of(reports: Iterable[Mapping[str, Any]]) -> dict[str, Scale]:
    return {key: parse(Scale, scale) for report in reports for key, scale in report.get("scales", {}).items()}
