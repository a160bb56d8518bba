import argparse
import math
from pathlib import Path

import numpy as np
import pytest

from attr_perception.commands.flags import add_settings, given_settings
from attr_perception.errors import InputError
from attr_perception.pipeline import Pipeline
from attr_perception.pipeline.settings import Settings


@pytest.mark.parametrize(
    "keywords",
    [
        {"min_confidense": 0.5},
        {"min_confidence": 1.5},
        {"min_confidence": -0.5},
        {"rate_hz": 0},
        {"rate_hz": math.nan},
        {"threads": 1.5},
        {"threads": True},
        {"reuse": "perhaps"},
        {"model": 3},
    ],
    ids=str,
)
def test_a_bad_setting_is_refused_by_name(keywords):
    with pytest.raises(InputError, match=next(iter(keywords))):
        Pipeline(**keywords)


def test_values_become_the_plain_type_of_their_field():
    chosen = Settings(model=Path("mine"), rate_hz=10, threads=np.int64(2), reuse=np.True_)
    assert chosen == Settings(model=str(Path.cwd() / "mine"), rate_hz=10.0, threads=2)
    assert (type(chosen.rate_hz), type(chosen.threads)) == (float, int)


def test_only_the_flags_that_were_given_become_keywords():
    parser = argparse.ArgumentParser()
    add_settings(parser, Settings, "")
    arguments = parser.parse_args(["--no-reuse", "--min-confidence", "0"])
    assert given_settings(arguments, Settings) == {"reuse": False, "min_confidence": 0}
