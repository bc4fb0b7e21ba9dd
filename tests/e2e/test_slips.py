"""What users are likely to type is taken, or answered with what would be."""

import pytest
from harness import paths, rectrace
from playing import play

pytest_plugins = ["commands"]


@pytest.mark.parametrize("on, off", [("on", "off"), ("1", "0"), ("true", "False"), ("YES", "no")])
def test_a_switch_takes_the_usual_words(on, off):
    play(f"+a -a paused={off} +b -b", REC_PAUSED=on)
    assert paths() == {"b": 1}
    play(f"+a -a paused={on} +b -b", REC_PAUSED=off)
    assert paths() == {"a": 1}


def test_a_switch_names_its_values():
    refused = rectrace("record", "true", env={"REC_PAUSED": "maybe"}, status=2).stderr
    assert "maybe" in refused and "on or off" in refused


@pytest.mark.parametrize(
    "key, hint", [("user", "'user'. "), ("statsu", "'statsu'; did you mean 'status'? ")]
)
def test_where_answers_an_unknown_key_with_those_that_exist(scene, key, hint):
    scene("requests")
    keys = "The keys are 'error', 'number', 'path', 'status'\n"
    assert f"no span has a value for {hint}{keys}" in rectrace("tree", f"--where={key}=1").stderr
    assert "keys" not in rectrace("tree", "--where=status=1").stderr


def test_where_suggests_no_counter_for_a_key(scene):
    scene("series")
    errors = rectrace("tree", "--where=dept=3").stderr
    assert "'dept'. None has any; span_attr() sets them" in errors


@pytest.mark.parametrize(
    "conditions, hint",
    [
        (["number=>3"], "did you mean 'number>=3'? 'number' was set to 0, 1, 2, 3, 4 and more\n"),
        (["status=404"], "last value matches. 'status' was set to 0, 503, 200\n"),
        (["status=503", "number=1"], "for none do they all\n"),
    ],
)
def test_where_says_why_nothing_matches(scene, conditions, hint):
    scene("requests")
    assert hint in rectrace("tree", *(f"--where={text}" for text in conditions)).stderr
    assert "--where" not in rectrace("tree", "--where=status=503", "--where=number=100").stderr


@pytest.mark.parametrize(
    "path, message", [("x.svg", "no format has the suffix '.svg'"), ("./x", "no format given")]
)
def test_export_names_a_suffix_that_it_does_not_know(scene, path, message):
    scene("series")
    assert message in rectrace("export", "-o", path, status=2).stderr
