import os
import pty
import signal
import subprocess
from pathlib import Path

import pytest
from harness import info, rectrace
from scripts import COMPILER

pytest_plugins = ["commands"]


def test_it_ends_with_path_events_loss_and_the_next_command(cli):
    result = cli.record(COMPILER, "-o", "my run.rtrace")
    assert result.stdout == ""
    assert "wrote my run.rtrace: 12 events, 0 lost" in result.stderr
    assert result.stderr.endswith("next: rectrace tree 'my run.rtrace'\n")


@pytest.mark.parametrize("step, status", [("x7", 7), ("k15", -15), ("k9", -9)])
def test_it_exits_as_the_program_did_and_leaves_a_whole_file(cli, step, status):
    cli.record("+main " + step, status=status)
    result = rectrace("tree")
    assert "main  (open)" in result.stdout and "recover" not in result.stderr


def test_flags_override_the_environment_and_wait_is_the_default():
    show = ("--", "sh", "-c", "echo $REC_FULL $REC_RING")
    assert rectrace("record", *show, env={"REC_RING": "1M"}).stdout == "wait 1M\n"
    flagged = rectrace("record", "--ring", "2M", *show, env={"REC_RING": "bad", "REC_FULL": "drop"})
    assert flagged.stdout == "drop 2M\n"


@pytest.mark.parametrize(
    "flags, cause",
    [("--clock=sundial", "logical"), ("-o absent/t.rtrace", "absent"), ("-o notes", "notes")],
)
def test_a_bad_setting_or_path_stops_it_before_the_program_runs(flags, cause):
    Path("notes").write_text("Not a trace, and not to be lost.\n")
    result = rectrace("record", *flags.split(), "--", "echo", "ran", status=2)
    assert result.stdout == "" and cause in result.stderr
    assert Path("notes").read_text().startswith("Not a trace")


def test_a_program_that_cannot_run_leaves_the_last_trace(cli):
    cli.record(COMPILER)
    assert "No such file" in rectrace("record", "./absent", status=127).stderr
    assert "Permission denied" in rectrace("record", "./trace.rtrace", status=126).stderr
    assert info()["events"] == 12


def test_a_program_without_probes_is_told_how_to_get_them():
    message = rectrace("record", "true").stderr
    assert "no probes" in message and "rectrace cc" in message


def test_percent_p_is_the_pid_of_the_program(cli):
    cli.record(COMPILER, "-o", "run-%p.rtrace")
    (path,) = Path().glob("run-*")
    assert path.name == f"run-{cli.json('info', path)['traces'][0]['pid']}.rtrace"


def test_the_programs_of_a_shell_script_make_one_run(cli):
    twice = '"$@"; "$@"; exit 4'
    result = rectrace("record", "sh", "-c", twice, "sh", *cli.scripted(COMPILER), status=4)
    assert "24 events" in result.stderr
    assert [trace["exit_status"] != 4 for trace in info()["traces"]] == [True, True]


def test_a_signal_to_record_reaches_the_program(cli):
    with cli.start("record", *cli.scripted("+main p")) as record:
        record.stdout.readline()
        record.terminate()
        assert "next: rectrace stacks" in record.communicate()[1]
    assert record.returncode == -signal.SIGTERM
    assert info()["traces"][0]["signal"] == signal.SIGTERM


def test_ctrl_c_ends_the_program_and_record_still_finishes(cli):
    keyboard, terminal = pty.openpty()
    launch = ["setsid", "--ctty", "env", "--default-signal=INT"]
    with cli.start("record", *cli.scripted("+main p"), under=launch, stdin=terminal) as record:
        record.stdout.readline()
        os.write(keyboard, b"\x03")
        assert "wrote trace.rtrace: 1 event," in record.communicate()[1]
    os.close(keyboard)
    os.close(terminal)
    assert record.returncode == -signal.SIGINT


def test_recover_makes_a_killed_programs_trace_whole(cli):
    environment = {**os.environ, "REC_OUTPUT": "trace.rtrace"}
    command = cli.scripted("+main +a - p")
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE) as run:
        try:
            run.stdout.readline()
            assert "still recording" in rectrace("recover").stderr
        finally:
            run.kill()
    assert "recover" in rectrace("tree").stderr
    assert "3 events" in rectrace("recover").stderr
    assert "whole already" in rectrace("recover").stderr
    assert info()["events"] == 3 and "recover" not in rectrace("tree").stderr
