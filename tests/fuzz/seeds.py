"""usage: seeds.py FOLDER
Makes the first inputs of each target, in FOLDER/TARGET, by building and running test programs."""

import os
import re
import struct
import sys
import tempfile
from pathlib import Path

from harness import INCLUDE, LINK_SHARED, PROGRAMS, RECTRACE, ROOT, record, run

WORK = "+a @a 3( +b log +c -c -b ) make:L thread( link:L +d -d unlink:L ) begin:T +e suspend:T"
SCENES = ["values", "requests", "memory", "locks", "series", "relay"]
SETTINGS = [
    *"auto logical wait off 1 yes debug 64k 8M,4 1.5GiB 250us request:100 out-%p-%t.rtrace".split(),
    "request>5ms,before=1s,after=100ms,cooldown=10s,max=10",
    "request>2s,open; query>50ms",
    "parse/**,-gc*,-file:lex.[ch],module:lib?.so,f(int, char),\\*[!a-z]\0src/lex.c",
    "@\ufeffmain/** # all of it\r\n-file::open\n\0main",
]
IMAGE_MAX = 16 << 20  # of rings.c
INPUT_MAX = 32 << 10


def build(source, *flags, cc=("gcc",), link=LINK_SHARED):
    program = Path(Path(source).stem).absolute()
    run(*cc, "-D_GNU_SOURCE", *INCLUDE, *flags, "-o", program, PROGRAMS / source, *link)
    return program


def recorded(*command, **settings):
    """The trace, and the ring file if one is left."""
    settings = {"RING_DIR": Path.cwd(), "RING": "64k", **settings}
    record(
        *command,
        env={f"REC_{key}": value for key, value in settings.items()},
        status=None,
    )
    files = [Path("trace.rtrace"), *Path().glob("*.rings")]
    contents = [file.read_bytes() for file in files]
    for file in files:
        file.unlink()
    return contents


def traces():
    play = build("api/play.c", PROGRAMS / "api/library.c")
    # A run takes as long as its trace has events, so one large seed would take most of the time.
    scenes = build("scenes.c", "-DREQUESTS=9")
    commands = [[build("notes.c")], [build("numbers.c"), 3], *([scenes, each] for each in SCENES)]
    commands += [[play, *f"{WORK} {more}".split()] for more in ("-a -a", "level=warn paused=1")]
    commands.append([build("functions/throws.cc", cc=(RECTRACE, "cc", "g++"), link=["-pthread"])])
    for command in commands:
        for clock in ("auto", "logical"):
            yield recorded(*command, CLOCK=clock)[0]
    yield recorded(play, *WORK.split(), KEEP="64k")[0]
    # Long enough for a palette of deltas.
    yield recorded(play, *"1100( +a -a )".split(), RING="1m")[0]
    # With a plan and imports; with samples and arguments; with the modes of locks.
    for name in ("instrumented", "why", "locks"):
        yield (ROOT / "tests" / "golden" / "valid" / f"{name}.rtrace").read_bytes()


def rings():
    script, busy = (build(name, PROGRAMS / "small_disk.c") for name in ("script.c", "api/busy.c"))
    # The flusher has written what comes before the sleep, and not what comes after it.
    steps = "+a +b {t +c - } s150000 - +d +e ^ ! {u +f k9"
    Path("steps").write_text("".join(step + "\0" for step in steps.split()))
    for command in ([script, "steps"], [busy, "kill", "3"], [busy, "kill", "60"]):
        for settings in (
            {},
            {"CLOCK": "logical"},
            {"KEEP": "64k"},
            {"ROTATE": "64k", "SCHED": "on"},
        ):
            trace, image = recorded(*command, **settings)
            assert len(image) <= IMAGE_MAX, "the target would pass it over"
            patches = [
                struct.pack("<II", part.start(), len(part[0]) + 8) + part[0] + bytes(8)
                for part in re.finditer(rb"[^\0](?:\0{0,128}[^\0])*", image)
            ]
            yield struct.pack("<II", len(image), len(trace)) + trace + b"".join(patches)


def elf_files():
    small = ["-shared", "-fPIC", "-nostdlib", "-Wl,-z,noseparate-code,-z,norelro,--build-id"]
    for source, cc, *flags in [
        ("functions/lexer.c", "gcc", "-gdwarf-3"),
        ("functions/parser.c", "gcc", "-gdwarf-4", "-O2"),
        ("functions/parser.c", "clang", "-gdwarf-5", "-ffunction-sections"),
        ("functions/plugin.c", "gcc", "-s"),
        ("functions/throws.cc", "g++", "-g1", "-O2"),
    ]:
        library = build(source, *small, *flags, cc=[cc], link=[]).read_bytes()
        yield library
        yield from sorted(set(re.findall(rb"_Z\w+", library)))


def plain_files():
    small = ["-Wl,-z,noseparate-code,-z,norelro"]
    traps = [PROGRAMS / "planner/traps.S", "-Wl,--defsym=vfork=tiny,--export-dynamic-symbol=vfork"]
    for source, cc, *flags in [
        ("planner/call_traps.c", "gcc", *traps),
        ("planner/call_traps.c", "gcc", *traps, "-s", "-no-pie"),
        ("planner/compiled.cc", "g++", "-s", "-O0", "-fno-plt"),
        ("planner/compiled.cc", "g++", "-s", "-O2", "-Wl,-z,pack-relative-relocs"),
        ("planner/compiled.cc", "clang++", "-s", "-Os", "-fno-pie", "-no-pie"),
    ]:
        yield build(source, *small, *flags, cc=[cc], link=[]).read_bytes()


def main(folder):
    settings = [text.encode() for text in SETTINGS]
    targets = {"trace": traces(), "rings": rings(), "elf": elf_files(), "settings": settings}
    targets["plan"] = plain_files()
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        for target, seeds in targets.items():
            (folder / target).mkdir(parents=True, exist_ok=True)
            for number, seed in enumerate(seed for seed in seeds if len(seed) <= INPUT_MAX):
                (folder / target / f"seed-{number}").write_bytes(seed)


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute())
