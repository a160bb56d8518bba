"""What pip and colcon install from a copy of the tree works outside the checkout."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from attr_perception.bags.writer import write_bag
from attr_perception.datasets.synthetic.street import Street
from attr_perception.objects import Instance

ROOT = Path(__file__).parent.parent
SOURCES = "attr_perception config launch msg scripts training CMakeLists.txt package.xml pyproject.toml setup.py"


@pytest.fixture
def source(tmp_path):
    folder = tmp_path / "source"
    folder.mkdir()
    subprocess.run(["cp", "-RP", *SOURCES.split(), folder], cwd=ROOT, check=True)
    return folder


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def files_of(package):
    found = (Path(folder, name) for folder, _, names in os.walk(package, followlinks=True) for name in names)
    return {path.relative_to(package) for path in found if path.suffix != ".pyc"}


def assert_complete(site):
    assert files_of(ROOT / "attr_perception") <= files_of(site / "attr_perception")
    assert not any(path.is_symlink() for path in (site / "attr_perception").rglob("*"))
    assert not (site / "training").exists()


def test_wheel_replays_with_the_default_model_and_no_torch(source, tmp_path):
    site = tmp_path / "site"
    run(sys.executable, "-m", "pip", "install", "--no-deps", "--no-build-isolation", "--no-index", "-t", site, source)
    shutil.rmtree(source)
    assert_complete(site)
    for absent in ("torch", "rclpy"):
        (site / f"{absent}.py").write_text("raise ModuleNotFoundError(name=__name__)")
    with write_bag(tmp_path / "bag") as bag:
        bag.write_frame(10**9, Street(640, 360).frame(1)[0], [Instance("car", (100, 200, 270, 255))])
    environment = os.environ | {"PYTHONPATH": str(site)}
    run(site / "bin/attr-perception", "replay", "bag", "--out", "out", cwd=tmp_path, env=environment)
    (entry,) = json.loads((tmp_path / "out/attributes.jsonl").read_text())["objects"]
    assert "facing" in entry["attributes"]


@pytest.mark.skipif(not os.environ.get("AMENT_PREFIX_PATH"), reason="needs ROS 2: source scripts/env.sh")
def test_plain_colcon_build_runs_the_node(source, tmp_path, monkeypatch):
    from ros_support import Rig

    run("colcon", "build", "--merge-install", cwd=tmp_path)
    shutil.rmtree(source)
    prefix = tmp_path / "install"
    (site,) = {path.parent.parent for path in prefix.rglob("attr_perception/cli.py")}
    assert_complete(site)
    assert (prefix / "share/attr_perception/launch/glidenet.launch.py").is_file()
    for variable, folder in (("AMENT_PREFIX_PATH", prefix), ("PYTHONPATH", site), ("LD_LIBRARY_PATH", prefix / "lib")):
        monkeypatch.setenv(variable, str(folder), prepend=":")
    with Rig(tmp_path) as rig:
        assert rig.start(model=None).connect().warm_up().ask().objects[0].category == "vehicle"
        assert f"model {site}" in rig.log
