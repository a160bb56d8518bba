"""What was left out, and why."""

from collections import Counter, defaultdict
from collections.abc import Callable
from typing import Any, NamedTuple

IMAGE, SEGMENTATION = "image", "segmentation"
_MOST_EXAMPLES = 50


class Drop(NamedTuple):
    """A message or a frame that gets no answer."""

    cause: str
    """One of a few fixed phrases, to count by."""
    stamp_ns: int
    detail: str = ""

    def __str__(self) -> str:
        return f"{self.cause} ({self.detail})" if self.detail else self.cause


class DropLog:
    """Counts drops by cause. `on_drop` hears of each."""

    def __init__(self, on_drop: Callable[[Drop], None] = lambda drop: None) -> None:
        self.counts: Counter[str] = Counter()
        self._examples: defaultdict[str, list[dict[str, Any]]] = defaultdict(list)
        self._on_drop = on_drop

    def add(self, drop: Drop, count: int = 1) -> None:
        self.counts[drop.cause] += count
        if len(self._examples[drop.cause]) < _MOST_EXAMPLES:
            self._examples[drop.cause].append({"stamp_ns": drop.stamp_ns, "detail": drop.detail})
        self._on_drop(drop)

    def summary(self, answered: int) -> dict[str, Any]:
        # A frame that lost both of its messages is one lost frame.
        unpaired = {
            part: sum(count for cause, count in self.counts.items() if cause.startswith(part))
            for part in (IMAGE, SEGMENTATION)
        }
        lost = self.counts.total() - min(unpaired.values())
        return {
            "share": lost / max(lost + answered, 1),
            "causes": {
                cause: {"count": n, "examples": self._examples[cause]} for cause, n in self.counts.most_common()
            },
        }
