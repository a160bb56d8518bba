import pytest

from attr_perception.errors import InputError
from attr_perception.taxonomy import Taxonomy

LAMP = (
    "categories:\n  lamp:\n    labels: [Traffic Light]\n    attributes:\n      state:\n        values: [off, yes, 30]\n"
)


def load(tmp_path, text, encoding="utf-8"):
    (tmp_path / "taxonomy.yaml").write_bytes(text.encode(encoding))
    return Taxonomy.load(tmp_path / "taxonomy.yaml")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_bare_words_stay_text_however_the_file_was_saved(tmp_path, encoding):
    taxonomy = load(tmp_path, LAMP.replace("\n", "\r\n").replace("values", "Values"), encoding)
    assert taxonomy.layout() == [("lamp", "state", ("off", "yes", "30"))]
    assert taxonomy.category_of("traffic_light") is taxonomy.category_of("LAMP") is taxonomy.categories["lamp"]
    assert taxonomy.category_of("tree") is None


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (LAMP + "        refresh: 1\n", r"lamp\.state: 'refresh' is not one of"),
        (LAMP + "        values: [a, b]\n", "line 7: 'values' is given twice"),
        (LAMP + "        mirror: {off: left}\n", "mirror: 'left'"),
        (LAMP + "        refresh_s: -1\n", "refresh_s: Input should be greater"),
        (LAMP + "  sign: {labels: [traffic-light]}\n", "maps to both lamp and sign"),
        (LAMP.replace("30", "Unknown"), "reserved"),
        (LAMP.replace("30", "OFF"), "'OFF' is given twice"),
        ("", "no categories"),
        ("[" * 5000, "cannot be read"),
    ],
)
def test_a_faulty_taxonomy_names_file_place_and_cause(tmp_path, text, cause):
    with pytest.raises(InputError, match=f"taxonomy.yaml(.|\n)*{cause}"):
        load(tmp_path, text)
