"""The commands and the code that the docs show, run as a reader would."""

import os
import platform
import re
import shutil
from pathlib import Path

import pytest
from faults import traces, wait_until, warnings
from harness import BUILD, INCLUDE, LIBDIR, LINK_SHARED, PROGRAMS, RECTRACE, ROOT
from harness import paths, record, run
from surface import commands, flags

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
# test_install.py and .ci/run take care of these.
INSTALLING = re.compile(r"(sudo |scripts/|meson |ninja |apt|git |cd |ldconfig)")
FAILING = re.compile(r"bad\.rtrace|--fail-if|-s KILL")
pages = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(text, language=r"\S*"):
    found = re.findall(r"^```(\S*)\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
    return [body for kind, body in found if re.fullmatch(language, kind)]


def steps(name):
    """Each `$ ` line of a page, with the lines shown under it."""
    for block in blocks((ROOT / name).read_text()):
        for step in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
            command, *shown = step.splitlines()
            if not INSTALLING.match(command):
                yield command, shown


def shape(line):
    """What stays the same from run to run, and from folder to folder."""
    line = re.sub(r"[^\s']*/(?=[\w.-]+\.(c|rtrace)\b)|[█▉▊▋▌▍▎▏]", "", line)
    line = re.sub(r"  \+\d+ hidden$", "", line.replace("└", "├"))
    line = re.sub(r"<?\b(0x[\da-f]+|[\da-f]{8}|\d[\d,.]*)( ([num]?s|min|[KM]?i?B)\b)?", "N", line)
    return " ".join(line.split())


@pytest.fixture
def shell():
    """Runs a line in a folder that has the examples and `build`, with librec as if installed."""
    for example in (ROOT / "examples").glob("*.c"):
        shutil.copy(example, ".")
    Path("build").symlink_to(BUILD)
    Path("examples").symlink_to(ROOT / "examples")
    env = {
        "PATH": f"{RECTRACE.parent}:{os.environ['PATH']}",
        "PKG_CONFIG_PATH": BUILD / "meson-uninstalled",
        "LD_LIBRARY_PATH": LIBDIR,
        "LC_ALL": "C.UTF-8",
        "XDG_CACHE_HOME": BUILD / "cache",
    }

    def run_line(command):
        done = run("bash", "-c", command, env=env, status=None, timeout=600)
        assert done.returncode in ((1, 137, -9) if FAILING.search(command) else (0,)), done
        if "-s KILL" in command:  # timeout goes down with its program, and does not wait for it
            wait_until(lambda: "still being recorded" not in warnings(*traces()))
        return done.stdout + done.stderr

    return run_line


def check(command, shown, printed):
    """Every line shown was printed, figures aside."""
    not_its_own = {"", "...", "Killed"}
    missing = set(map(shape, shown)) - set(map(shape, printed.splitlines())) - not_its_own
    assert not missing, f"$ {command}\n{printed}"


@pytest.mark.parametrize("name", ["docs/diff.md", "docs/crash.md"])
def test_a_guide_prints_what_it_shows(shell, name):
    assert len(list(steps(name))) >= 5
    for command, shown in steps(name):
        check(command, shown, shell(command))


@pytest.mark.slow
def test_the_guide_to_latency_finds_what_it_shows(shell):
    """Which other requests were slow differs from run to run, so only some lines are compared."""
    culprit, compared = "", 0
    for command, shown in steps("docs/latency.md"):
        printed = shell(re.sub(r"\b\d+:\d+\b", culprit, command))
        if "--explain" in command:
            assert "asleep in `compact`" in printed and "lock `table_lock`" in printed
            (culprit, *_) = re.findall(r"--span (\S+)", printed)
        steady = [line for line in shown if re.match(r"served|\S+ calls of|during|Next|rec", line)]
        check(command, steady, printed)
        compared += len(steady)
    assert compared >= 6


@pytest.mark.slow
def test_the_guide_without_a_rebuild_prints_what_it_shows(shell):
    assert len(list(steps("docs/no-rebuild.md"))) >= 4
    for command, shown in steps("docs/no-rebuild.md"):
        check(command, shown, shell(command))


@pytest.mark.skipif(platform.machine() != "x86_64", reason="it starts with --instrument")
def test_the_readme_prints_what_it_shows(shell):
    programs = [c for c in blocks((ROOT / "README.md").read_text(), "c") if "main(" in c]
    assert programs
    for command, shown in steps("README.md"):
        for name in re.findall(r"\b\w+\.c\b", command):
            if not Path(name).exists():
                Path(name).write_text(programs.pop(0))
        check(command, shown, shell(command))
    assert not programs, "no `$ ` line compiles this example"


def api_sections():
    sections = re.split(r"^#+ (.*)", (ROOT / "docs" / "api.md").read_text(), flags=re.MULTILINE)
    code = {title: blocks(text, r"c\+*") for title, text in zip(sections[1::2], sections[2::2])}
    return {title: "".join(found) for title, found in code.items() if found}


def api_program(title, ending=""):
    """Directives and functions go before main(), and the rest inside it."""
    inside, before = api_sections()[title], []
    for pattern in (r"(?m)^#.*\n", r"(?ms)^\w[^\n]*\)\n\{\n.*?^\}\n"):
        before.append("".join(re.findall(pattern, inside)))
        inside = re.sub(pattern, "", inside)
    source = Path("app.cc" if title == "C++" else "app.c")
    main = f"int main(void) {{\n{inside}{ending}}}\n"
    source.write_text('#include "documented.h"\n'.join(before) + main)
    strict = ["-Wall", "-Werror", "-Wno-unused", "-I", PROGRAMS / "api"]
    run("g++" if title == "C++" else "gcc", *strict, *INCLUDE, source, *LINK_SHARED)
    return "./a.out"


# What follows the code of a section, and the calls that it then makes.
RECORDED = {
    "The API": ('parse("", 0);', {"parse"}),
    "Levels and scopes": ('SPAN_SCOPE("work");', {"work"}),
    "Tasks": ("", {"request", "request;start_read", "request;send_reply"}),
    "Links": ("", {"pool_submit", "run"}),
    "W3C trace context": ("", {"request", "request;call backend"}),
    "C++": ("", {"parse"}),
}


@pytest.mark.parametrize("title", RECORDED)
def test_the_code_of_the_api_records(title):
    ending, expected = RECORDED[title]
    assert record(api_program(title, ending)).stderr == ""
    assert paths() == dict.fromkeys(expected, 1)


def test_the_code_of_the_api_starts_paused():
    run(api_program("Starting, changing and stopping", 'SPAN_SCOPE("work");'))
    assert paths("job.rtrace") == {"work": 1}


def test_the_code_of_the_api_calls_its_back_end():
    assert run(api_program("Back ends", 'SPAN_SCOPE("work");')).stdout == "begin work\nend zone\n"


def test_the_prototypes_of_the_api_are_those_of_the_header():
    source = "#include <librec.h>\n#undef span_exit\n#undef rec_recording\n"
    source += api_sections()["Other languages"]
    run("gcc", "-xc", *INCLUDE, "-fsyntax-only", "-", input=source)


def test_no_code_of_the_api_is_left_out():
    # test_backends.py builds against Tracy's client.
    others = {"Starting, changing and stopping", "Back ends", "Other languages", "Tracy"}
    assert set(api_sections()) == set(RECORDED) | others


@pytest.fixture(scope="module")
def known_flags():
    return {name: set(re.findall(r"--[\w-]+", " ".join(flags(name)))) for name in commands()}


@pages
def test_every_flag_shown_exists(page, known_flags):
    lines = re.findall(r"rectrace (\w+)((?: [^\s`|&#]+)*)", page.read_text())
    for command, words in lines:
        # The rest is for the program or the compiler.
        own = re.split(r" (?:--|gcc|g\+\+|clang\S*|\./\S+)(?= |$)", words)[0]
        if command in known_flags:
            assert set(re.findall(r" (--[\w-]+)", own)) <= known_flags[command], words


@pages
def test_every_link_leads_somewhere(page):
    text = re.sub(r"!\[.*", "", page.read_text())  # the chart comes from a run of scripts/bench
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / file if file else page
        assert target.exists()
        titles = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else [""]
        assert anchor in [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles]
