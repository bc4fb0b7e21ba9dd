"""The man page, the completion and docs/settings.md say what --help does."""

import re
from pathlib import Path

import pytest
from harness import BUILD, ROOT, run
from surface import commands, flags

MANUAL = BUILD / "decode" / "manual"


def settings():
    """By variable, the flag and the form of its value."""
    pairs = [re.fullmatch(r".*(--\S+) ?(.*)", flag).groups() for flag in flags("record")[:-1]]
    # Those that need a plan come last, and are no settings.
    pairs = pairs[: [flag for flag, _ in pairs].index("--instrument")]
    return {"REC" + flag[1:].upper().replace("-", "_"): (flag, form) for flag, form in pairs}


def test_the_man_page_has_every_command_flag_and_variable():
    done = run("groff", "-ww", "-man", "-Tascii", "-P-cbou", "-rLL=200n", MANUAL / "rectrace.1")
    assert done.stderr == ""
    sections = re.split(r"^   rectrace (\w+)", done.stdout, flags=re.MULTILINE)
    assert sections[1::2] == commands()
    for command, section in zip(commands(), sections[2::2]):
        assert [flag for flag in flags(command) if flag not in section] == ["-h, --help"]
    assert re.findall(r"^ +(REC_\w+)=", sections[-1], re.MULTILINE) == list(settings())


def test_the_reference_has_every_setting_as_variable_flag_and_option():
    page = (ROOT / "docs" / "settings.md").read_text().replace("\\|", "|")
    rows = re.findall(r"^\| `(REC_\w+)=(.*?)` \|", page, re.MULTILINE)
    assert rows == [(name, form or "on|off") for name, (_, form) in settings().items()]
    header = (ROOT / "include" / "librec.h").read_text()
    members = re.findall(r"const char \*(\w+); +/\* (REC_\w+) \*/", header)
    assert members == [(name[4:].lower(), name) for name in settings()]


def completions(line):
    """The last word is completed. Bash would make a word of each `=`."""
    script = 'source "$0"; COMP_WORDS=(rectrace "$@") COMP_CWORD=$#; _rectrace'
    script += '; echo "${COMPREPLY[@]}"'
    done = run("bash", "-c", script, MANUAL / "rectrace", *line.split(" "))
    assert done.stderr == ""
    return sorted(done.stdout.split())


def test_every_command_and_flag_is_completed():
    assert completions("") == ["--help", "--version", *commands()]
    for command in commands():
        long_flags = [re.search(r"--\S+", flag)[0] for flag in flags(command)]
        assert completions(f"{command} --") == sorted(long_flags)


@pytest.mark.parametrize(
    "line, expected",
    [
        ("rec", "record recover"),
        ("tree ", "a.rtrace folder"),
        ("diff --all a.rtrace ", "a.rtrace folder"),
        ("tree --depth ", ""),
        ("tree --depth 2 --js", "--json"),
        ("tree --debug-dir ", "folder"),
        ("export --format p", "perfetto pprof"),
        ("export --weight =", "calls cpu self"),
        ("export --weight = ca", "calls"),
        ("export -o a", "a.rtrace a.txt"),
        ("record --mute ", "auto off"),
        ("record -o x -- pkg-confi", "pkg-config"),
        ("record ./program --clock a", "a.rtrace a.txt"),
        ("nothing ", ""),
    ],
)
def test_values_and_operands_are_completed(line, expected):
    Path("a.rtrace").touch()
    Path("a.txt").touch()
    Path("folder").mkdir()
    assert sorted(set(completions(line))) == expected.split()
