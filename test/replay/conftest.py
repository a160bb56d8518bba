from itertools import count

import pytest
from pipeline_support import colour_pipeline

from attr_perception.cli import main


@pytest.fixture
def replay(tmp_path, monkeypatch):
    """Runs the command with a network that names the colour under the mask; returns its folder."""
    monkeypatch.setattr("attr_perception.replay.runs.Pipeline", colour_pipeline)
    numbers = count()

    def run(bag, *flags, code=0):
        out = tmp_path / f"out{next(numbers)}"
        assert main(["replay", str(bag), "--out", str(out), *map(str, flags)]) == code
        assert out.exists() == (code != 2)
        return out

    return run
