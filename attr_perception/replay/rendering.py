"""Offline pages from the templates in pages/. The only script that may run in one is our own."""

import base64
import hashlib
from pathlib import Path
from typing import Any

import jinja2

from attr_perception.evaluation.changes import interval_text
from attr_perception.objects import ONE_OF, UNKNOWN
from attr_perception.replay.thresholds import verdict
from attr_perception.stamps import NS

_PAGES = Path(__file__).parent / "pages"


def write_page(path: Path, template: str, **content: Any) -> None:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_PAGES), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {"percent": percent, "number": number, "stamp": _stamp, "columns": _columns}
    environment.filters |= {"verdict": verdict, "interval": interval_text}
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    script = (_PAGES / "viewer.js").read_text("utf-8")
    script_hash = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    page = environment.get_template(f"{template}.html.jinja").render(
        ONE_OF=ONE_OF, script=script, script_hash=script_hash, **content
    )
    path.write_text(page, encoding="utf-8", errors="replace")


def percent(share: float | None) -> str:
    return "n/a" if share is None else f"{100 * share:.1f}%"


def number(value: float | None) -> str:
    return "n/a" if value is None else f"{value:.2f}" if isinstance(value, float) else str(value)


def _columns(confusion: dict[str, dict[str, int]]) -> list[str]:
    values = {value for label, row in confusion.items() for value in (*label.split(ONE_OF), *row)}
    return [*sorted(values - {UNKNOWN}), UNKNOWN]


def _stamp(stamp_ns: int) -> str:
    return "{}.{:09}".format(*divmod(stamp_ns, NS))
