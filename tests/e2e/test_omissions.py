"""What a trace lacks reaches every command, with its true cause."""

import os
import platform
import shutil
import signal
from pathlib import Path

import forge
import pytest
from faults import (
    NO_RSEQ,
    TINY_RING,
    Running,
    alone,
    needs_root,
    rings,
    small_disk,
    traces,
    unsanitized,
    warnings,
)
from harness import PROGRAMS, ROOT, as_json, info, paths, record, rectrace, report, run
from reference import FIELDS
from tracing import compile_traced, traced_case

pytestmark = unsanitized

ENDING = [name for name, _ in FIELDS["Ending"]]
CAUSES = ENDING[ENDING.index("lost_in_switch") :]
WITH_EXTENT = ["tree", "tree --calls", "tree --logical", "report", "slowest work", "stacks", "info"]
EXPORTS = ["html", "perfetto", "chrome", "pprof", "folded", "otlp", "zipkin"]


@pytest.fixture
def lacking(build):
    return build("incomplete/lacking.c")


def omissions(*arguments):
    return {omitted["cause"]: omitted["count"] for omitted in info(*arguments)["omissions"]}


def forge_ending(**counts):
    lost = sum(count for cause, count in counts.items() if cause.startswith("lost_"))
    ending = forge.block("Ending", kind=1, lost=lost, **counts)
    Path("trace.rtrace").write_bytes(forge.trace(forge.chunk()) + ending)


@pytest.mark.parametrize("cause", CAUSES)
def test_each_count_of_an_ending_is_reported(cause):
    forge_ending(**{cause: 7})
    assert omissions() == {cause: 7}
    assert not as_json("report")["all_traffic"] and " 7 " in warnings()
    assert f"`{cause}`" in (ROOT / "docs" / "commands.md").read_text()


def test_every_command_tells_of_every_omission():
    forge_ending(**{cause: 7 for cause in CAUSES})
    messages = [omitted["message"] for omitted in info()["omissions"]]
    assert len(messages) == len(CAUSES)
    exports = [f"export -o out --format {name}" for name in EXPORTS]
    for command in [*WITH_EXTENT, *exports, "dump", "dump --follow", "recover"]:
        said = rectrace(*command.split()).stderr
        assert all(message in said for message in messages), command
    for command in WITH_EXTENT:
        assert as_json(*command.split())["all_traffic"] is False, command
    assert "cannot tell" in rectrace("report", "--fail-if=work.calls>1", status=2).stderr
    assert "hook sites" in rectrace("diff", "trace.rtrace", "trace.rtrace", status=2).stdout


def test_a_whole_trace_is_all_traffic():
    forge_ending()
    assert omissions() == {} and warnings() == ""
    assert all(as_json(*command.split())["all_traffic"] for command in WITH_EXTENT)


def test_a_plug_in_in_another_namespace_says_why_its_calls_are_roots():
    source = PROGRAMS / "harm/dlmopen.c"
    compile_traced("gcc", "-DPLUGIN", "-shared", "-fPIC", source, output="plug.so")
    host = compile_traced("gcc", "-D_GNU_SOURCE", source, output="host")
    assert "40 dlmopen() namespaces" in rectrace("record", host).stderr
    assert omissions() == {"namespaces": 40} and paths() == {"main": 1, "entry": 40}


def test_a_renamed_trace_keeps_its_children(lacking):
    rectrace("record", lacking, "children")
    os.rename("trace.rtrace", "before.rtrace")
    rectrace("record", lacking, "children")
    for trace in ("before.rtrace", "trace.rtrace"):
        assert paths(trace) == {"main": 1, "main;work": 3} and omissions(trace) == {}


def test_the_missing_files_of_a_run_are_named(lacking):
    record(lacking, "children")
    pids = [str(trace["pid"]) for trace in info()["traces"][1:]]
    copy = alone("trace.rtrace")
    assert omissions(copy) == {"files": 3} and not as_json("report", copy)["all_traffic"]
    assert all(pid in warnings(copy) for pid in pids)
    os.remove(f"trace.{pids[1]}.rtrace")
    assert f"lacks the file of process {pids[1]};" in warnings()


def test_a_child_that_calls_underscore_exit_leaves_no_files_of_earlier_runs(lacking):
    for _ in range(3):
        assert "unfinished" not in rectrace("record", lacking, "quiet_exit").stderr
    assert len(traces()) == 2 and paths() == {"job": 1} and info()["all_traffic"]


def test_a_snapshot_never_stands_in_for_its_trace(lacking):
    said = rectrace("record", "--trigger", "request>1ms", lacking, "child_snapshot").stderr
    assert "watched nothing," not in said and rings() == []
    for named in ([], traces()):
        assert report(*named)["later"]["calls"] == 400
    assert "crash" in rectrace("stacks").stdout
    os.remove(info()["traces"][1]["path"])
    assert set(report()) == {"main"} and omissions() == {"files": 1}


@needs_root
@pytest.mark.parametrize("launched", [True, False])
def test_a_worker_that_drops_its_privileges_is_recorded(lacking, launched):
    expected = {"master": 1, "master;request": 1000}
    if launched:
        rectrace("record", lacking, "drop_privileges")
    else:
        record(lacking, "drop_privileges")
        found = paths()
        rectrace("recover")
        assert found == expected
    assert len(traces()) == 2 and paths() == expected and info()["all_traffic"]


def test_a_child_that_cannot_record_is_named(lacking):
    record(lacking, "raw_fork")
    assert omissions() == {"children": 1} and "_Fork()" in warnings()


@pytest.mark.parametrize("full", ["wait", "drop"])
def test_a_loss_in_a_switch_of_tasks_has_its_true_cause(lacking, full):
    done = rectrace("record", "--full", full, lacking, "interrupted_switches")
    lost = omissions()
    assert "switching tasks" in done.stderr and "no room" not in done.stderr
    assert 2 * report()["tick"]["calls"] + sum(lost.values()) >= 2 * int(done.stdout)
    assert lost["lost_in_switch"] and (full == "drop" or len(lost) == 1)


def test_pauses_take_no_room_from_names(lacking):
    rectrace("record", "--keep", "1M", lacking, "many_pauses")
    assert paths() == {"request": 6000, "error path": 1}
    assert omissions() == {"changes": 2000} and os.path.getsize("trace.rtrace") < 1 << 20


def test_tasks_past_the_limit_are_counted_and_nest_nowhere(lacking):
    record(lacking, "many_tasks", env={"REC_CLOCK": "logical"})
    assert paths() == {"loop": 1, "loop;tick": 1, "conn": 30_000, "conn;read": 30_000}
    assert omissions() == {"lost_past_tasks": 400}
    (warning,) = warnings().splitlines()
    assert "30,000" in warning


def test_a_passing_shortage_of_space_passes(lacking):
    with small_disk("64m") as disk:
        with Running(lacking, "shortage", env={"REC_RING_DIR": disk, "REC_KEEP": "8M"}) as program:
            filled = run("dd", "if=/dev/zero", f"of={disk}/filler", "bs=1M", status=1)
            assert not shutil.disk_usage(disk).free, filled
            program.step()
            (disk / "filler").unlink()
            program.step()
            program.die()
        rectrace("recover")
    assert paths() == {"main": 1, "main;work": 100_000, "work": 100_000}


def test_muting_never_disarms_a_trigger():
    program = traced_case("gcc", "incomplete/mute_trigger.c")
    record(program, env={"REC_MUTE": "auto", "REC_TRIGGER": "request>30ms"})
    assert traces("trace-snapshot-*") and not report()["request"].get("muted")


@pytest.mark.parametrize("flag", ["-gz", "-Wl,--compress-debug-sections=zstd"])
def test_compressed_debug_sections_are_read(flag):
    program = traced_case("gcc", "commands/three.c", flag)
    rectrace("record", "--filter", "file:three.c", program)
    assert paths() == {"main": 1, "main;used": 1} and omissions() == {}
    assert all(row["file"].endswith("three.c") and row["line"] for row in report().values())


def test_missing_line_numbers_are_explained():
    record(traced_case("gcc", "commands/three.c", "-g0"))
    assert "build it with -g" in rectrace("tree", "--source").stderr
    assert as_json("tree")["all_traffic"]


@pytest.mark.skipif(platform.machine() != "x86_64", reason="steps with the trap flag")
@pytest.mark.parametrize(("end", "status"), [("dies", -signal.SIGKILL), ("goes_on", 0)])
def test_what_a_handler_drops_during_a_reservation_is_counted_once(build, end, status):
    env = {**NO_RSEQ, **TINY_RING, "REC_FULL": "drop"}
    done = record(build("faults/reserved.c"), end, env=env, status=status)
    rectrace("recover")
    assert info()["lost"] >= 2 and info()["events"] + info()["lost"] == int(done.stdout)
    assert "a task switch or full ring" in rectrace("report").stderr
