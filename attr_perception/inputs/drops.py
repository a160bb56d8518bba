"""What was left out, and why."""

from collections import Counter, defaultdict
from collections.abc import Callable
from typing import Any

IMAGE, SEGMENTATION = "image", "segmentation"
_MOST_EXAMPLES = 50


class DropLog:
    """Counts the messages and frames that get no answer. `on_drop` hears each cause, and its text for a user."""

    def __init__(self, on_drop: Callable[[str, str], None] = lambda cause, text: None) -> None:
        self.counts: Counter[str] = Counter()
        self._examples: defaultdict[str, list[dict[str, Any]]] = defaultdict(list)
        self._on_drop = on_drop

    def add(self, cause: str, stamp_ns: int = 0, detail: str = "", count: int = 1) -> None:
        """`cause` is one of a few fixed phrases, to count by."""
        self.counts[cause] += count
        if len(self._examples[cause]) < _MOST_EXAMPLES:
            self._examples[cause].append({"stamp_ns": stamp_ns, "detail": detail})
        self._on_drop(cause, f"{cause} ({detail})" if detail else cause)

    def summary(self, answered: int) -> dict[str, Any]:
        causes = self.counts.most_common()
        # A frame that lost both of its messages is one lost frame.
        unpaired = (sum(n for cause, n in causes if cause.startswith(part)) for part in (IMAGE, SEGMENTATION))
        lost = self.counts.total() - min(unpaired)
        return {
            "share": lost / max(lost + answered, 1),
            "causes": {cause: {"count": n, "examples": self._examples[cause]} for cause, n in causes},
        }
