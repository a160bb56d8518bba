"""Each drive runs in a process of its own, so these use the shipped model."""

import os
import socket
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from inputs_support import drive, record
from replay_support import labelled, lines, report

from attr_perception.cli import main
from attr_perception.errors import InputError
from attr_perception.replay.fleet import _in_processes, names_of


@pytest.fixture
def bags(tmp_path):
    return [record(tmp_path / "plain", drive(4)), record(tmp_path / "labelled", [*drive(6), *labelled("/truth", 6)])]


def run(bags, out, *flags):
    return main(["replay", *map(str, bags), "--out", str(out), *map(str, flags)])


def outcomes(out):
    return [(each["name"], each["outcome"]) for each in report(out)["drives"]]


def test_a_bad_bag_costs_that_bag_and_a_second_run_does_only_the_rest(tmp_path, bags, capsys):
    bad, out = tmp_path / "<b>ad", tmp_path / "out"
    bad.mkdir()
    (bad / "bad.mcap").write_text("no bag")
    assert run([*bags, bad], out, "--jobs", 2) == 2
    assert outcomes(out) == [("<b>ad", "no result"), ("labelled", "passed"), ("plain", "passed")]
    assert "<b>ad" not in (out / "report.html").read_text()
    assert len(ElementTree.parse(out / "junit.xml").findall(".//error")) == 1
    assert run(bags[:1], tmp_path / "alone") == 0 and lines(tmp_path / "alone") == lines(out / "plain")

    before = (out / "plain/report.json").stat().st_mtime_ns
    assert run([*bags, record(tmp_path / "new", drive(2))], out) == 0
    assert "2 of 3 drives are done" in capsys.readouterr().out
    assert (out / "plain/report.json").stat().st_mtime_ns == before and len(lines(out / "new")) == 2
    assert run(bags, out, "--min-confidence", 0) == 2
    assert "--overwrite" in capsys.readouterr().err


def test_a_threshold_applies_to_the_drives_that_label_it_and_fails_if_none_does(tmp_path, bags):
    out = tmp_path / "out"
    assert run(bags, out, "--jobs", 2, "--min-accuracy", "traffic_light.state=1") == 1
    assert outcomes(out) == [("labelled", "failed"), ("plain", "passed")]
    suites = ElementTree.parse(out / "junit.xml").getroot()
    assert [(each.get("failures"), each.get("skipped")) for each in suites] == [("1", "0"), ("0", "1")]
    out = tmp_path / "none"
    assert run(bags, out, "--jobs", 2, "--min-accuracy", "vehicle.form=0") == 1
    assert {outcome for _, outcome in outcomes(out)} == {"passed"} and len(report(out)["thresholds"]) == 1


def test_a_process_that_dies_costs_only_its_own_task():
    finished = dict(_in_processes({"dies": os.abort, "lives": dict}, 1))
    assert isinstance(finished["dies"], Exception) and finished["lives"] == {}


def test_inputs_of_one_name_get_folders_of_their_own():
    paths = [Path("/a/monday/front"), Path("/a/tuesday/front"), Path("/a/rear")]
    assert list(names_of(paths)) == ["monday_front", "tuesday_front", "rear"]
    with pytest.raises(InputError, match="twice"):
        names_of([*paths, Path("/a/x/../rear")])


ON_A_LOCAL_RAY = """
import ray, subprocess, sys
address = ray.init("local", num_cpus=2, include_dashboard=False, object_store_memory=10**8)["gcs_address"]
assert address.startswith("127.0.0.1:"), address
sys.exit(subprocess.run([*sys.argv[1:], "--ray", address]).returncode)
"""


def test_ray_gives_the_same_results(tmp_path, bags):
    assert run(bags, tmp_path / "here", "--jobs", 2) == 0
    assert run(bags, tmp_path / "ray", "--ray", "local") == 2
    command = [Path(sys.executable).with_name("attr-perception"), "replay", *bags, "--out", tmp_path / "ray"]
    # A head node asks cloud metadata services where it runs, even with statistics off. This proxy refuses it.
    with socket.socket() as proxy:
        proxy.bind(("127.0.0.1", 0))
        environment = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")} | {
            "http_proxy": f"http://127.0.0.1:{proxy.getsockname()[1]}",
            "no_proxy": "127.0.0.1,localhost",
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # so that it listens on loopback alone
        }
        subprocess.run([sys.executable, "-c", ON_A_LOCAL_RAY, *command], env=environment, check=True, timeout=300)
    assert all(lines(tmp_path / "ray" / bag.name) == lines(tmp_path / "here" / bag.name) for bag in bags)
