"""An application's callbacks, Tracy's client, and USDT probes."""

import errno
import re
import shutil
from pathlib import Path

import pytest
from harness import LINK_SHARED, paths, run
from playing import LANGUAGES, SOURCES, STRICT, faults, play, play_unrecorded
from readers import need, reader
from tracing import unsanitized


def heard(script, hooks=None, **settings):
    return ", ".join(play_unrecorded(f"backend {script}", hooks, **settings))


def test_spans_and_values_come_with_their_user_data():
    assert heard("log +a +b @a log -b +a -a -a") == (
        "log {} and {}#0 -1 'two', enter a#1, enter b#2, attr key#1 'a', "
        "log {} and {}#2 -1 'two', exit b#2, enter a#3, exit a#3, exit a#1"
    )
    assert not list(Path().iterdir())


def test_every_kind_of_value_arrives(build):
    lines = run(build("api/values.c", SOURCES / "with_printer.c")).stdout.splitlines()
    assert {
        "attr int#1 -7",
        "attr double#2 1.5",
        "attr null#2 '(null)'",
        "error error#2 'no luck'",
        f"color color#2 {0xFF8000}",
        "log {}{}{}{}{}{}{}{}#3 1 2 3 4 5 6 7 8",
        "counter depth#3 3",
        "frame video#3",
        "alloc memory#3 64 100",
        "free memory#3 64",
        "wait table#3 128",
        "acquire table#3 128",
        "release table#3 128",
        f"attr text#4 'x{'é' * 1999}'",
        "attr key#5 'abc'",
        "3 evaluated, recording",
    } <= set(lines)


def test_tasks_and_links():
    script = "+a make:l begin:t +b suspend:t -a thread( link:l resume:t -b end:t unlink:l )"
    assert heard(script) == (
        "enter a#1, resume t#2, enter t#2, enter b#3, suspend t#2, exit a#1, "
        "link a#1, resume t#2, exit b#3, exit t#2, suspend t#2, unlink a#1"
    )


def test_a_hidden_task_still_switches():
    assert heard("begin:t suspend:t resume:t +a -a end:t", REC_FILTER="-t") == (
        "resume t#1, suspend t#1, resume t#1, enter a#2, exit a#2, suspend t#1"
    )


@pytest.mark.parametrize("hooks", ["gcc", "plain"])
def test_traced_functions(hooks):
    assert heard("f( +a g( log ) -a paused=1 g( ) ) paused=0 g( ) stop f( )", hooks) == (
        "enter f#1, enter a#2, enter g#3, log {} and {}#3 -1 'two', exit g#3, exit a#2, "
        "exit f#1, enter g#4, exit g#4"
    )


def test_every_enter_has_one_exit():
    assert heard("+a +b --a -b -a thread( +a quit )") == (
        "enter a#1, enter b#2, exit b#2, exit a#1, enter a#3, exit a#3"
    )


def test_levels_and_sampling_apply():
    assert heard("4( +a +debug -debug -a )", REC_LEVEL="info", REC_SAMPLE=2) == (
        "enter a#1, exit a#1, enter a#2, exit a#2"
    )


def test_one_build_of_a_library_serves_the_recorder_and_back_ends():
    script = "backend 2( library ) +a stop start library -a stop backend library"
    site = "libfoo 1.4.2 library.c:8 library_call level=4"
    assert [line for line in play_unrecorded(script) if line.startswith("enter foo")] == [
        f"enter foo_call#1 {site} calls=0",
        f"enter foo_call#2 {site} calls=1",
        f"enter foo_call#4 {site} calls=0",
    ]
    assert (paths(), faults()) == ({"foo_call": 1}, [])


def test_a_back_end_gets_nothing_of_an_earlier_one():
    assert heard("+a make:l stop backend link:l @a unlink:l -a") == "enter a#1"


def test_a_recording_from_the_environment_wins():
    assert play("backend +a -a") == [f"error {errno.EALREADY}"]
    assert paths() == {"a": 1}


TRACY_CALLS = """\
zone_begin outer in main
zone_text outer bytes=12
zone_color outer 123456
zone_begin task in main
zone_begin held in main
message task: late=1.5
zone_color held d03030
zone_text held error=no luck
zone_end held
zone_end task
message 1 of two
plot_int depth -3
frame_mark video
memory_alloc 0x40 100
memory_free 0x40
zone_end outer
zone_begin task in main
zone_begin held in main
zone_end held
zone_end task
"""


@pytest.mark.slow
@unsanitized
@pytest.mark.parametrize("cc", ["gcc", "clang++"])
def test_tracy_client(build, cc):
    tracy = reader("tracy")
    # The client listens and announces itself, so it runs only where there is no network.
    isolate = ["unshare", "-rn"]
    need(not run(*isolate, "true", status=None).returncode and "/", "network namespaces")
    wraps = {f"-Wl,--wrap=___tracy_emit_{line.split()[0]}" for line in TRACY_CALLS.splitlines()}
    link = [*sorted(wraps), f"-L{tracy}/lib", f"-Wl,-rpath,{tracy}/lib", "-lTracyClient"]
    flags = [*LANGUAGES[cc], *STRICT, "-DTRACY_ENABLE", f"-isystem{tracy}/include/tracy"]
    program = build("api/to_tracy.c", *flags, cc=cc, link=[*link, *LINK_SHARED])
    settings = {"TRACY_ONLY_LOCALHOST": 1, "TRACY_NO_INVARIANT_CHECK": 1, "TRACY_NO_SYS_TRACE": 1}
    assert run(*isolate, program, env=settings).stdout == TRACY_CALLS


@pytest.mark.parametrize("cc", LANGUAGES)
def test_the_adapter_compiles_with_tracy_0_14(build, cc):
    flags = [*LANGUAGES[cc], *STRICT, "-DTRACY_ENABLE", f"-I{SOURCES}/tracy-0.14", "-c"]
    wanted = run("nm", "-u", build("api/to_tracy.c", *flags, cc=cc, link=[])).stdout
    assert "logString" in wanted and "emit_message" not in wanted


GDB_PRINTS = {
    "enter": '"> enter %s %s:%d %s %lx\\n", $_probe_arg0, $_probe_arg1, $_probe_arg2, '
    "$_probe_arg3, $_probe_arg4",
    "values": '"> values %s=%d %lx\\n", $_probe_arg0, ((long *)$_probe_arg6)[1], $_probe_arg4',
    **{name: f'"> {name} %lx\\n", $_probe_arg0' for name in ("exit", "suspend", "resume")},
}
PROBED = [
    "enter outer probed.c main 0",
    "enter inner probed.c inner 1",
    "exit 1",
    "values size=42 0",
    "exit 0",
    "enter task probed.c main 2",
    "suspend 2",
    "resume 2",
    "exit 2",
]


def probed(build, cc, *flags, alone):
    flags += ("-DREC_USDT", "-s", "-ffunction-sections", "-fdata-sections", "-Wl,--gc-sections")
    flags += ("-DREC_DISABLE",) * alone
    link = [] if alone else LINK_SHARED
    return build("api/probed.c", *LANGUAGES[cc], *STRICT, *flags, cc=cc, link=link)


def under_gdb(program, **settings):
    """The probes that were hit, with ids numbered from 0 and lines checked against the source."""
    script = [
        f"break -probe-stap librec:{name}\ncommands\nsilent\nprintf {what}\ncontinue\nend\n"
        for name, what in GDB_PRINTS.items()
    ]
    Path("script").write_text("".join(script) + "run\n")
    gdb = need(shutil.which("gdb"), "gdb")
    options = [
        "-nx",
        "-batch",
        "-iex",
        "set auto-solib-add off",
        "-iex",
        "set debuginfod enabled off",
    ]
    output = run(gdb, *options, "-x", "script", program, env=settings).stdout
    assert "recording=1 evaluated=1" in output
    source = (SOURCES / "probed.c").read_text().splitlines()
    for name, line in re.findall(r"> enter (\w+) .*:(\d+) ", output):
        assert f'"{name}"' in source[int(line) - 1]
    ids = {}
    hits = re.findall(r"^> (.*) (\w+)$", re.sub(r"\S*(probed\.c):\d+", r"\1", output), re.M)
    return [f"{text} {ids.setdefault(key, len(ids))}" for text, key in hits]


@pytest.mark.slow
@unsanitized
@pytest.mark.parametrize("linker", ["bfd", "gold", "lld"])
@pytest.mark.parametrize("cc, layout", [("gcc", "-no-pie"), ("g++", "-O0"), ("clang++", "-pie")])
def test_gdb_sees_usdt_probes_in_a_stripped_program_without_the_library(build, cc, layout, linker):
    program = probed(build, cc, layout, f"-fuse-ld={linker}", alone=True)
    assert run(program).stdout == "recording=0 evaluated=0\n"
    assert under_gdb(program) == PROBED


@unsanitized
@pytest.mark.parametrize("settings", [{}, {"REC_OUTPUT": "trace.rtrace"}])
def test_usdt_probes_beside_the_recorder(build, settings):
    assert under_gdb(probed(build, "gcc", alone=False), **settings) == PROBED
    if settings:
        assert (paths(), faults()) == ({"outer": 1, "outer;inner": 1, "task": 1}, [])


@pytest.mark.slow
@unsanitized
def test_bpftrace_lists_usdt_probes(build):
    bpftrace = need(shutil.which("bpftrace"), "bpftrace")
    done = run(bpftrace, "-l", f"usdt:{probed(build, 'gcc', alone=True)}:*", status=None)
    if "root" in done.stderr:
        pytest.skip("bpftrace runs only as root")
    assert {line.split(":librec:")[1] for line in done.stdout.splitlines()} == set(GDB_PRINTS)
