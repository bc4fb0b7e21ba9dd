"""Lists the public surface. `scripts/freeze` runs this file to write the lists in a folder."""

import json
import re
import sys
import tempfile
from pathlib import Path

from flying import Flight, wait_for
from golden import FOLDER
from harness import INCLUDE, LIBDIR, LINK_SHARED, PROGRAMS, RECTRACE, ROOT
from harness import as_json, rectrace, run

# On the golden traces, these bring out the keys that only some traces have.
QUESTIONS = {
    "info": ["changes", "functions", "instrumented", "muted", "recovered", "snapshot", "timed"],
    "info --skipped": ["hang", "instrumented", "rotation", "why"],
    "dump": ["hang", "why"],
    "tree": ["adaptive", "fork", "functions", "why"],
    "tree --inverted": ["recursion", "why"],
    "tree --calls": ["adaptive", "why"],
    "report --less-probes": ["hang", "rotation", "why"],
    "slowest {} evict --explain": ["hang"],
    "slowest {} request --explain --limit=3": ["why"],
    "stacks": ["hang"],
    "stacks --during=1:104": ["why"],
    "diff --stats why.rtrace": ["why"],
    "dump --source --callers": ["functions", "gaps", "marks", "recovered", "tasks", "waits"],
    "tree --source --callers": ["functions", "gaps", "marks", "muted", "snapshot", "recursion"],
    "tree --logical": ["tasks"],
    "tree --span=1:1": ["marks"],
    "tree --calls --source --callers": ["functions", "logical", "marks", "recovered"],
    "tree --calls --logical": ["tasks"],
    "report": ["adaptive", "frames", "functions", "logical", "marks", "snapshot"],
    "slowest {} request --explain": ["flight", "snapshot"],
    "stacks --source": ["recovered", "snapshot"],
    "stacks --during=1:1": ["marks", "snapshot"],
    "diff --all logical.rtrace": ["changes", "logical", "recursion"],
    "diff --stats timed.rtrace": ["tasks"],
    "diff --stats --by=path --fail-if=*.calls>0 logical.rtrace": ["recursion"],
}
TYPES = {bool: "bool", int: "number", float: "number", str: "string", list: "list", dict: "object"}


def commands():
    listed = rectrace("--help").stdout.split("Examples:")[0]
    return re.findall(r"^  (\w+) ", listed, re.MULTILINE)


def flags(command):
    """Each as --help gives it: "-o, --output FILE"."""
    listed = rectrace(command, "--help").stdout.split("Flags:")[1].split("Examples:")[0]
    return re.findall(r"^  ((?:-\w, )?--\S+(?: \S+)?)", listed, re.MULTILINE)


def command_lines():
    """A line for each form of each flag, and for each word that its value may be."""
    found = set()
    for command in commands():
        for flag in flags(command):
            *names, form = re.split(",? ", flag if re.search("--.* ", flag) else flag + " ")
            found |= {f"{command} {name} {one}" for name in names for one in form.split("|")}
    return {line.strip() for line in found}


def keys(value, path):
    """A line for each key, with its type unless it is null. Users' own keys are left out."""
    if isinstance(value, list):
        for element in value:
            yield from keys(element, path + "[]")
    elif isinstance(value, dict) and not path.endswith(".values"):
        for key, inner in value.items():
            yield f"{path}.{key}"
            if inner is not None:
                yield f"{path}.{key} {TYPES[type(inner)]}"
            yield from keys(
                inner, path.removesuffix("[]") if key == "children" else f"{path}.{key}"
            )


def golden_answers():
    for question, names in QUESTIONS.items():
        for name in names:
            words = (question if "{}" in question else question + " {}").format(f"{name}.rtrace")
            done = rectrace(*words.split(), "--json", cwd=FOLDER / "valid", status=None, waits=True)
            assert done.stdout, done
            command = words.split()[0]
            for text in done.stdout.splitlines() if command == "dump" else [done.stdout]:
                yield command, json.loads(text)


def live_answers(folder):
    """Of the commands that need a machine, a binary or a process."""
    program, trace, other = folder / "program", folder / "trace.rtrace", folder / "other.rtrace"
    yield "doctor", json.loads(rectrace("doctor", "--json", env={"REC_RING": "bad"}).stdout)

    run(RECTRACE, "cc", "--lines", "gcc", "-g", "-o", program, ROOT / "examples" / "weekday.c")
    rectrace("record", "-o", trace, program, "2024-02-29")
    rectrace("record", "-o", other, program, "2000-02-29", status=1)
    yield "cover", as_json("cover", trace)
    yield "tree", as_json("tree", "--calls", "--lines", trace)
    yield "diff", json.loads(rectrace("diff", "--json", trace, other, status=1).stdout)

    run("gcc", *INCLUDE, "-o", program, PROGRAMS / "flight.c", *LINK_SHARED)
    settings = {"TRIGGER": "request>1h", "FILTER": "-none", "SAMPLE": "request:2"}
    with Flight(program, OUTPUT=str(trace), **settings) as flight:
        yield "ctl", flight.ctl("snapshot")
        flight.ctl("trigger", "idle>0,open")
        wait_for(lambda: flight.ctl()["snapshots"] == 2)
        yield "info", as_json("info", flight.ctl()["snapshot"])
        flight.finish()


def json_lines():
    with tempfile.TemporaryDirectory() as folder:
        answers = [*golden_answers(), *live_answers(Path(folder))]
    lines = {line for command, answer in answers for line in keys(answer, command + " ")}
    return lines - {line.rsplit(" ", 1)[0] for line in lines}


def write_abi(path):
    """Of the types, only those of the headers, and with no path of this machine."""
    options = "--drop-private-types --exported-interfaces-only --drop-undefined-syms --short-locs"
    options += " --no-corpus-path --no-comp-dir-path --no-show-locs --no-elf-needed"
    options += " --no-parameter-names --type-id-style hash"
    headers = ["--headers-dir", ROOT / "include"]
    run("abidw", *options.split(), *headers, "--out-file", path, LIBDIR / "librec.so")


LISTS = {"commands.txt": command_lines, "json.txt": json_lines}

if __name__ == "__main__":
    release = Path(sys.argv[1])
    write_abi(release / "librec.abi")
    for file_name, make in LISTS.items():
        (release / file_name).write_text("".join(line + "\n" for line in sorted(make())))
