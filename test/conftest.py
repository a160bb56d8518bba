import os
from pathlib import Path

import pytest

from attr_perception.detection import cached


@pytest.fixture(scope="session")
def data():
    """The folder of real data, which is not part of the repository."""
    folder = os.environ.get("ATTR_PERCEPTION_DATA")
    if not folder:
        pytest.skip("needs real data: set ATTR_PERCEPTION_DATA")
    return Path(folder).resolve()


@pytest.fixture(autouse=True)
def own_cache_of_detections(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.getbasetemp() / "cache"
    monkeypatch.setattr(cached, "cache_folder", lambda: folder)
