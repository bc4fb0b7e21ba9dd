import os
import pty
import re
import unicodedata

import pytest
from harness import rectrace
from scripts import COMPILER, ODD_SCRIPT, random_script

pytest_plugins = ["commands"]


def test_every_command_has_help_with_examples():
    overview = rectrace("--help").stdout
    commands = re.findall(r"^  (\w+) ", overview.split("Examples")[0], re.MULTILINE)
    assert {"record", "tree", "report", "info", "dump", "export", "stacks"} <= set(commands)
    for command in commands:
        assert f"Examples:\n  rectrace {command}" in rectrace(command, "--help").stdout
    assert re.fullmatch(r"rectrace \d+\.\d+\.\d+\n", rectrace("--version").stdout)


@pytest.mark.parametrize(
    "line, message",
    [
        ("", "no command"),
        ("tere", "did you mean `rectrace tree`"),
        ("tree --dpeth 2", "did you mean --depth"),
        ("tree --depth", "needs a value"),
        ("tree --depth -1", "whole number"),
        ("tree --json=yes", "takes no value"),
        ("report --json --csv", "exclude"),
        ("record", "needs a program"),
        ("tree", "rectrace record"),
    ],
)
def test_a_mistake_is_named(line, message):
    result = rectrace(*line.split(), status=2)
    assert result.stdout == "" and message in result.stderr


def test_a_closed_pipe_ends_it_quietly(cli):
    cli.record(random_script(7, calls=20_000), "--ring=4M")
    with cli.start("dump") as reader:
        reader.stdout.readline()
        reader.stdout.close()
        assert (reader.stderr.read(), reader.wait()) == ("", 0)


def test_a_full_disk_is_an_error(cli):
    cli.record(COMPILER)
    result = rectrace("export", "--format=folded", "-o", "/dev/full", status=2)
    assert "No space left" in result.stderr


@pytest.mark.parametrize("no_color, colored", [("", True), ("1", False)])
def test_colour_is_for_terminals_that_want_it(cli, no_color, colored):
    cli.record(COMPILER)
    screen, terminal = pty.openpty()
    with cli.start("tree", stdout=terminal, env={**os.environ, "NO_COLOR": no_color}):
        pass
    assert (b"\x1b[" in os.read(screen, 4096)) == colored
    os.close(screen)
    os.close(terminal)


def test_no_output_holds_a_control_character(cli):
    cli.record([b"{bad\x1b\xffthread"] + ODD_SCRIPT + [s for s in ODD_SCRIPT if s != b"-"] + [b"}"])
    lines = ["tree", "tree --calls", "report", "stacks", "dump", "info"]
    for line in lines + [line + " --json" for line in lines] + ["export --format folded"]:
        result = rectrace(*line.split())
        text = set(result.stdout + result.stderr) - {"\n"}
        assert not [c for c in text if unicodedata.category(c).startswith("C")], line


@pytest.mark.parametrize("command", ["diff", "report"])
def test_standard_input_given_twice_is_named_as_the_cause(cli, command):
    cli.record("+job -")
    with open("trace.rtrace", "rb") as trace:
        assert "more than once" in rectrace(command, "-", "-", stdin=trace, status=2).stderr
