import signal
import subprocess
import sys
import time
from pathlib import Path
from xml.etree import ElementTree

import pytest

from attr_perception.cli import main


def test_the_version_is_the_packages(capsys):
    with pytest.raises(SystemExit):
        main(["--version"])
    version = ElementTree.parse(Path(__file__).parents[1] / "package.xml").findtext("version")
    assert capsys.readouterr().out == f"attr-perception {version}\n"


def test_a_second_model_is_not_dropped(capsys):
    with pytest.raises(SystemExit):
        main(["predict", "a.json", "--out", "b.json", "--model", "vadn", "--model", "glidenet"])
    assert "--model is given twice" in capsys.readouterr().err


def test_a_terminated_command_leaves_no_draft(tmp_path):
    command = ["generate", "--out", tmp_path / "out", "--count", "100000", "--workers", "1"]
    with subprocess.Popen([sys.executable, "-m", "attr_perception", *command]) as process:
        while not list(tmp_path.glob(".*/out/images/*")):
            assert process.poll() is None
            time.sleep(0.05)
        process.terminate()
    assert (process.returncode, list(tmp_path.iterdir())) == (128 + signal.SIGTERM, [])


def test_generating_again_replaces_its_own_pictures_and_no_others(tmp_path):
    def generate(count):
        return main(["generate", "--out", str(tmp_path), "--count", str(count), "--workers", "1", "--overwrite"])

    assert generate(4) == 0
    (tmp_path / "images" / "mine.jpg").write_text("mine")
    assert generate(2) == 0
    assert sorted(path.name for path in (tmp_path / "images").iterdir()) == ["0000000.jpg", "0000001.jpg", "mine.jpg"]
    (tmp_path / "train.json").write_text("{}")
    assert (generate(2), (tmp_path / "train.json").read_text()) == (2, "{}")
