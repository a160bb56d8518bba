import json
import shutil

import pytest

from attr_perception.errors import InputError
from attr_perception.files import atomic_output
from attr_perception.model.folder import PART_FILES, Model
from attr_perception.pipeline import Pipeline


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(Model.load().folder, tmp_path / "model")


@pytest.mark.parametrize("name", [*(f"signs.{name}" for name in PART_FILES), "taxonomy.yaml", "model.json"])
def test_a_truncated_or_missing_file_is_refused_by_name(folder, name):
    (folder / name).write_bytes((folder / name).read_bytes()[:-20])
    with pytest.raises(InputError, match=name):
        Pipeline(model=folder)
    (folder / name).unlink()
    with pytest.raises(InputError, match=name):
        Pipeline(model=folder)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format_version": 3}, "format 3.*upgrade"),
        ({"format_version": 1}, "damaged.*'network' is missing"),
        ({"parts": []}, "damaged.*one part"),
        ({"parts": [{"name": "../signs"}]}, "damaged.*name"),
    ],
)
def test_a_newer_or_damaged_manifest_is_refused(folder, change, cause):
    (folder / "model.json").write_text(json.dumps(json.loads((folder / "model.json").read_text()) | change))
    with pytest.raises(InputError, match=cause):
        Model.load(folder)


def test_windows_line_endings_do_not_damage_a_model(folder):
    for name in ("taxonomy.yaml", "model.json"):
        (folder / name).write_bytes((folder / name).read_bytes().replace(b"\n", b"\r\n"))
    assert Model.load(folder).taxonomy.layout() == Model.load().taxonomy.layout()


@pytest.mark.parametrize("name", ["glidenet", "vadn"])
def test_shipped_models_stay_small(name):
    assert sum(path.stat().st_size for path in Model.load(name).folder.iterdir()) <= 40e6


def test_a_failed_write_leaves_the_old_folder_and_overwriting_keeps_other_files(tmp_path):
    (tmp_path / "out").mkdir()
    for name in ("ours", "theirs", "stale", "../far"):
        (tmp_path / "out" / name).write_text("old")

    def write(fail):
        with atomic_output(tmp_path / "out", overwrite=True, find_ours=lambda _: ["ours", "stale", "../far"]) as draft:
            draft.mkdir()
            (draft / "ours").write_text("new")
            if fail:
                raise OSError

    def contents():
        return {path.name: path.read_text() for path in tmp_path.rglob("*") if path.is_file()}

    with pytest.raises(OSError):
        write(fail=True)
    assert contents() == {"ours": "old", "theirs": "old", "stale": "old", "far": "old"}
    write(fail=False)
    assert contents() == {"ours": "new", "theirs": "old", "far": "old"}
