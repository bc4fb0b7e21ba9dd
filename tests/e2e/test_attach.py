"""rectrace attach. ATTACH_ROUNDS sets how often the slow tests attach, and ATTACH_SEED when."""

import os
import platform
import random
import re
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import pytest
from attaching import (
    Target,
    attached,
    changed_code,
    has_librec_threads,
    is_traced,
    outward_state,
    refusal,
    start_attach,
    status_of,
    wait_until,
)
from harness import INCLUDE, LINK_STATIC, PROGRAMS, RECTRACE, dump, paths, rectrace, report, run

YAMA = Path("/proc/sys/kernel/yama/ptrace_scope")
SCOPE = int(YAMA.read_text()) if YAMA.exists() else 0
ROUNDS = int(os.environ.get("ATTACH_ROUNDS", 60))
SEED = int(os.environ.get("ATTACH_SEED", 1))
OPEN = "main;outer;serve"
IS_ROOT = os.geteuid() == 0
needs_root = pytest.mark.skipif(not IS_ROOT, reason="needs root")

pytestmark = pytest.mark.skipif(
    platform.machine() != "x86_64" or SCOPE > (2 if IS_ROOT else 1), reason="cannot attach here"
)


@pytest.fixture(autouse=True)
def plans(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.getbasetemp() / "plans"))


@pytest.fixture
def waiter(build):
    """With frame pointers, each of its functions has room for its patches."""
    return build("attach/waiter.c", "-O0", link=["-pthread"])


@pytest.fixture
def busy(build):
    return build("attach/busy.c", link=["-pthread"])


def rebuild(*flags, cc="gcc"):
    source = PROGRAMS / "attach" / "waiter.c"
    rectrace("cc", cc, "-O1", "-D_GNU_SOURCE", "-DPROBES", *flags, "-o", "rebuilt", source)
    return Path("rebuilt").resolve()


def earlier():
    events = [event for event in dump() if event["event"] == "span.enter"]
    return [event["name"] for event in events if "earlier" in event.get("flags", [])]


def record_work(target, *flags, letters="ww"):
    target.await_sleep()
    with attached(target.pid, *flags) as attach:
        target.do(letters)
        target.await_sleep()
    return attach.said


def test_it_records_calls_under_the_frames_that_were_open_and_can_be_repeated(waiter):
    with Target(waiter) as target:
        for _ in range(3):
            said = record_work(target)
            assert re.search(r"stood still for [\d.]+ [mu]?s; recording until Ctrl-C", said)
            assert "wrote trace.rtrace" in said and "warning" not in said
            assert paths() == {
                "main": 1,
                "main;outer": 1,
                OPEN: 3,
                f"{OPEN};await_command": 3,
                f"{OPEN};work": 2,
                f"{OPEN};work;leaf": 4,
            }
            assert earlier() == ["main", "outer", "serve", "await_command"]
        assert report()["serve"]["calls"] == 3
        assert re.search(r"outer .*earlier", rectrace("tree").stdout)
        assert target.finish() == (3, "done\n")


@pytest.mark.parametrize("end", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_the_process_is_left_as_it_was(waiter, end):
    with Target(waiter, "thread") as target:
        before = outward_state(target.pid)
        with attached(target.pid, "--libcalls", end=end):
            target.do("w")
            assert {"waiter", "libc.so.6"} <= changed_code(target.pid)
            assert outward_state(target.pid)[3] == before[3]
        if end == signal.SIGKILL:
            wait_until(lambda: not has_librec_threads(target.pid))
        assert outward_state(target.pid) == before
        assert not changed_code(target.pid)
        assert not os.listdir(os.environ["REC_RING_DIR"])
        assert report()["dprintf"]["calls"] == 1
        assert "went on after rectrace detached" in rectrace("stacks").stdout
        assert target.finish() == (3, "done\n")


def test_a_thread_that_sleeps_throughout_shows_its_stack(waiter):
    with Target(waiter, "thread") as target:
        target.await_sleep()
        said = rectrace("attach", target.pid, "--for", "20ms").stderr
    assert "no traced function began or ended" in said
    assert re.search(r"\(sleeper\): 2 spans open\n.* doze\n.* sleeper\n", rectrace("stacks").stdout)
    assert report()["doze"]["total_ns"] >= 20_000_000


@pytest.mark.parametrize(
    "rules, wanted",
    [
        ("-outer,-await*,-leaf", {"main": 1, "main;serve": 3, "main;serve;work": 2}),
        ("outer/**,-await*,-leaf,-serve", {"outer": 1, "outer;work": 2}),
        ("-outer/**", {"main": 1}),
    ],
)
def test_open_frames_pass_the_filter_and_paths_are_those_of_rectrace(waiter, rules, wanted):
    Path("rules").write_text(rules.replace(",", "\n"))
    with Target(waiter, cwd="/") as target:
        for _ in range(2):
            record_work(target, "--filter", "@rules", "-o", "%p.rtrace")
            assert paths(f"{target.pid}.rtrace") == wanted


@pytest.mark.parametrize(
    "flags", ["--timing adaptive", "--clock logical", "--keep 1M", "--callers", "--instrument all"]
)
def test_it_takes_the_settings_of_record_also_after_an_attach_with_others(waiter, flags):
    with Target(waiter) as target:
        record_work(target)
        record_work(target, *flags.split())
    assert paths()[f"{OPEN};work;leaf"] == 4
    assert earlier() == ["main", "outer", "serve", "await_command"]


@pytest.mark.parametrize("cc", ["gcc", "clang"])
def test_a_rebuilt_program_is_started(cc):
    with Target(rebuild(cc=cc)) as target:
        for _ in range(2):
            record_work(target)
            assert paths()[f"{OPEN};work;by hand"] == 2 and paths()[f"{OPEN};work;leaf"] == 4
            assert earlier() == ["main", "outer", "serve", "await_command"]
        assert "librec-agent" not in Path(f"/proc/{target.pid}/maps").read_text()
        assert target.finish() == (3, "done\n")


def test_a_program_with_librec_a_is_started_unless_it_is_stripped(build):
    program = build("attach/waiter.c", "-DPROBES", *INCLUDE, link=LINK_STATIC)
    with Target(program) as target:
        record_work(target)
        assert paths() == {"by hand": 2}
        assert "from librec.a" in refusal(target.pid, "--libcalls")
    run("strip", "-o", "stripped", program)
    with Target("./stripped") as target:
        assert "librec.a in a stripped program" in refusal(target.pid)


def test_a_forked_child_runs_untraced_and_can_be_attached_to(waiter):
    with Target(waiter) as target:
        with attached(target.pid) as attach:
            child = int(target.do("f"))
            assert target.do("w") == "57"
            assert not changed_code(child) and not has_librec_threads(child)
        assert f"lacks process {child}, forked while rectrace was attached" in attach.said
        assert [path.name for path in Path().glob("*.rtrace")] == ["trace.rtrace"]
        if IS_ROOT or not SCOPE:
            with attached(child):
                target.do("w")
            assert report()["leaf"]["calls"] == 2 and earlier()[:3] == OPEN.split(";")
        target.do("q")


@pytest.mark.parametrize(
    "letter, status, ending",
    [
        ("q", 3, "exited with status 3"),
        ("k", -signal.SIGKILL, "killed by SIGKILL"),
        ("p", 0, "exited"),
        ("x", 0, "another program"),
    ],
)
def test_it_concludes_when_the_process_ends(waiter, letter, status, ending):
    with Target(waiter) as target:
        with attached(target.pid, end=None):
            target.do("w")
            target.process.stdin.write(letter)
            target.process.stdin.flush()
        assert target.finish()[0] == status
    assert paths()[f"{OPEN};work;leaf"] == 2
    assert ending in rectrace("stacks").stdout
    assert not os.listdir(os.environ["REC_RING_DIR"])


@pytest.mark.parametrize("is_killed", [False, True])
@pytest.mark.parametrize("doing", ["spin", "read"])
def test_the_thread_that_loads_the_library_goes_on_as_it_was(waiter, doing, is_killed):
    with Target(waiter, "hold", doing) as target:
        mask = status_of(target.pid)["SigBlk"]
        with start_attach(target.pid, "--for", "1ms") as attach:
            wait_until(lambda: status_of(target.pid)["SigBlk"] != mask)
            target.await_sleep()
            if is_killed:
                attach.kill()
                attach.wait()
            target.process.send_signal(signal.SIGUSR2)
            assert attach.wait() == (-signal.SIGKILL if is_killed else 0)
        wait_until(lambda: status_of(target.pid)["SigBlk"] == mask)
        assert "librec-agent.so" in Path(f"/proc/{target.pid}/maps").read_text()
        if doing == "spin":
            target.process.send_signal(signal.SIGUSR1)
            target.process.wait(60)
        assert target.finish() == (3, "" if doing == "spin" else "done\n")


@pytest.mark.parametrize("arguments", [[], ["nested"]])
def test_a_signal_handler_returns_into_what_has_been_patched_meanwhile(build, arguments):
    with Target(build("attach/interrupted.c", link=["-pthread"]), *arguments) as target:
        with attached(target.pid):
            assert target.do("g") == "1"
        assert target.finish() == (0, "")
    assert "load_plus_one" in earlier() and not report()["load_plus_one"]["open"]


def test_a_sleep_goes_on_and_does_not_begin_again():
    script = "import ctypes; print('ready', flush=True); ctypes.CDLL(None).poll(0, 0, 600000)"
    if SCOPE and not IS_ROOT:
        pytest.skip("Yama forbids it")
    with Target(sys.executable, "-c", script) as target:
        target.await_sleep()
        rectrace("attach", target.pid, "--for", "1ms")
        target.await_sleep()
        assert (
            Path(f"/proc/{target.pid}/syscall").read_text().split()[0] == "219"
        )  # restart_syscall
        assert "Py_BytesMain" in earlier()


def test_a_second_attach_that_rotates_keeps_the_first_trace(busy):
    with Target(busy) as target:
        rectrace("attach", target.pid, "--for", "1ms", "--rotate", "1G")
        first = Path("trace.rtrace").read_bytes()
        rectrace("attach", target.pid, "--for", "1ms", "--rotate", "1G")
    assert [path.read_bytes() for path in Path().glob("trace-finished-*")] == [first]


def footprint(pid):
    status = status_of(pid)
    areas = len(Path(f"/proc/{pid}/maps").read_text().splitlines())
    return areas, int(status["VmSize"].split()[0]), int(status["RssAnon"].split()[0])


@pytest.mark.parametrize("rounds", [8, pytest.param(ROUNDS, marks=pytest.mark.slow)])
def test_attaches_at_random_moments_harm_nothing(busy, rounds):
    dice = random.Random(SEED)
    sizes = []
    with Target(busy) as target:
        for _ in range(rounds):
            time.sleep(dice.uniform(0, 0.005))
            flags = dice.choice([[], ["--libcalls"], ["--instrument", "all"]])
            duration = f"{dice.randint(1, 15000)}us"
            done = rectrace("attach", target.pid, "--for", duration, *flags, status=None)
            assert done.returncode == 0, (done.stderr, target.finish())
            assert not changed_code(target.pid) and not has_librec_threads(target.pid)
            sizes.append(footprint(target.pid))
        with attached(target.pid):
            wait_until(lambda: "branch" in report())
        assert target.finish() == (0, "")
    print("areas, KiB mapped, KiB resident:", sizes[:: max(1, rounds // 10)], sizes[-1])
    # The program's own threads, stacks and arenas come and go too.
    for before, after, room in zip(sizes[rounds // 2], sizes[-1], (40, 200_000, 8000)):
        assert after <= before + room


def kill_when(target, moment):
    """Kills an attach at once when `moment` holds, and returns whether it still ran."""
    with start_attach(target.pid, "--for", "1ms") as attach:
        while attach.poll() is None and not moment():
            pass
        attach.kill()
    wait_until(lambda: not has_librec_threads(target.pid))
    return attach.returncode == -signal.SIGKILL


@pytest.mark.parametrize("rounds", [8, pytest.param(ROUNDS, marks=pytest.mark.slow)])
def test_the_program_lives_whenever_rectrace_is_killed(busy, rounds):
    dice = random.Random(SEED)
    kills = 0
    for _ in range(rounds // 4):
        with Target(busy, "bears EINTR") as target:
            for _ in range(4):
                # The steps that matter most are short, and begin when one of these holds.
                begun = dice.choice(
                    [
                        lambda: is_traced(target.pid),
                        lambda: has_librec_threads(target.pid),
                        lambda: has_librec_threads(target.pid) and is_traced(target.pid),
                    ]
                )
                delay = dice.choice([0, 0.001, 0.02]) * dice.random()
                kills += kill_when(target, lambda: begun() and not time.sleep(delay))
                wait_until(lambda: not changed_code(target.pid))
            assert target.finish() == (0, "")
    print("kills that came in time:", kills)


def test_what_is_no_process_is_refused(waiter):
    assert "there is no process 2147483647" in refusal(2**31 - 1)
    assert "'redis' is no process id" in refusal("redis")
    assert "needs one process id" in rectrace("attach", status=2).stderr
    assert "must be a duration" in rectrace("attach", 1, "--for", "5", status=2).stderr
    with Target(waiter, "thread") as target:
        thread = max(set(os.listdir(f"/proc/{target.pid}/task")) - {str(target.pid)})
        assert f"is a thread of process {target.pid}" in refusal(thread)


@pytest.mark.parametrize(
    "argument, env, reason",
    [
        ("strict", {}, "seccomp's strict mode"),
        ("filter", {}, "--ignore-seccomp"),
        ("", {"REC_PATCH": "off"}, "REC_PATCH=off forbids"),
        ("", {"REC_OUTPUT": "other.rtrace"}, "it has REC_OUTPUT set"),
    ],
)
def test_a_refusal_touches_neither_the_process_nor_an_earlier_trace(waiter, argument, env, reason):
    Path("trace.rtrace").write_text("precious")
    with Target(waiter, argument, env=env) as target:
        assert reason in refusal(target.pid)
        assert "librec" not in Path(f"/proc/{target.pid}/maps").read_text().replace(str(waiter), "")
    assert Path("trace.rtrace").read_text() == "precious"


def test_a_filter_of_seccomp_can_be_ignored(waiter):
    with Target(waiter, "filter") as target:
        record_work(target, "--ignore-seccomp")
    assert paths()[f"{OPEN};work"] == 2


def test_a_ban_on_writing_code_is_refused(waiter):
    with Target(waiter, "mdwe") as target:
        assert "PR_SET_MDWE" in refusal(target.pid) and not os.listdir()
        assert target.finish() == (3, "done\n")


def test_a_process_that_is_stopped_traced_or_recording_is_refused(waiter):
    with Target(waiter) as target:
        with attached(target.pid):
            assert f"`rectrace ctl {target.pid}`" in refusal(target.pid)
            assert "is recording" in rectrace("ctl", target.pid).stdout
        with subprocess.Popen(["strace", "-qqo", "calls", "-p", str(target.pid)]) as strace:
            wait_until(lambda: is_traced(target.pid))
            said = refusal(target.pid)
            strace.terminate()
        assert f"process {strace.pid} traces it already" in said
        target.process.send_signal(signal.SIGSTOP)
        wait_until(lambda: status_of(target.pid)["State"][0] == "T")
        assert "kill -CONT" in refusal(target.pid)


def test_a_static_program_is_refused(build):
    with Target(build("attach/waiter.c", "-static", link=["-pthread"])) as target:
        assert "linked statically" in refusal(target.pid)


def test_programs_for_go_and_for_32_bits_are_refused(waiter):
    Path("note").write_text("go")
    run("objcopy", "--add-section", ".go.buildinfo=note", waiter, "go")
    with Target("./go") as target:
        assert "Go program" in refusal(target.pid)
    Path("pause.s").write_text(".globl _start; _start: mov $29, %eax; int $0x80; jmp _start\n")
    run("gcc", "-m32", "-nostdlib", "-static", "-o", "small", "pause.s")
    try:
        small = subprocess.Popen("./small")
    except OSError:
        pytest.skip("this kernel runs no 32-bit programs")
    with small, ExitStack() as stack:
        stack.callback(small.kill)
        assert "not a 64-bit program" in refusal(small.pid)


def test_a_process_that_is_not_dumpable_is_refused(waiter):
    plain = ["setpriv", "--bounding-set=-sys_ptrace"] if IS_ROOT else []
    with Target(*plain, waiter, "undumpable") as target:
        said = run(*plain, RECTRACE, "attach", target.pid, "--for", "1ms", status=2).stderr
    assert "not dumpable" in said or (SCOPE and "Yama" in said)


@needs_root
def test_another_users_process_is_refused():
    with Target("sh", "-c", "echo ready; read line", user=65534) as target:
        assert "sudo -u '#65534'" in refusal(target.pid)


@needs_root
@pytest.mark.parametrize(
    "kind, setup, reason",
    [
        ("--net", "true", "network namespace"),
        ("--mount", "mount -t tmpfs x out", "mount namespace"),
    ],
)
def test_another_namespace_is_refused(waiter, kind, setup, reason):
    if run("unshare", kind, "true", status=None).returncode:
        pytest.skip("no namespaces here")
    Path("out").mkdir()
    with Target("unshare", kind, "sh", "-c", f"{setup} && exec {waiter}") as target:
        assert reason in refusal(target.pid, "-o", "out/trace.rtrace")


@pytest.mark.slow
def test_it_gives_up_on_a_process_with_no_safe_point(waiter):
    with Target(waiter, "handler") as target:
        assert "where it can safely load a library" in refusal(target.pid)
        assert target.finish() == (3, "")


@pytest.mark.slow
@pytest.mark.skipif(SCOPE and not IS_ROOT, reason="Yama forbids it")
def test_a_slow_command_of_redis_is_found_under_load():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = str(probe.getsockname()[1])
    address = ["-h", "127.0.0.1", "-p", port]
    serve = ["redis-server", "--bind", "127.0.0.1", "--port", port, "--save", ""]
    load = ["redis-benchmark", *address, "-l", "-c", "1", "-t", "set,get"]

    def ask(*command):
        return run("redis-cli", *address, *command, status=None).stdout.strip()

    with ExitStack() as stack:

        def start(command):
            process = stack.enter_context(subprocess.Popen(command, stdout=subprocess.DEVNULL))
            stack.callback(process.kill)
            return process

        server = start([*serve, "--enable-debug-command", "local"])
        wait_until(lambda: f"process_id:{server.pid}\n" in ask("info", "server"))
        ask("debug", "populate", "100000")
        start(load)
        wait_until(lambda: "cmdstat_set" in ask("info", "commandstats"))
        with attached(server.pid, "--timing", "adaptive", "--full", "wait"):
            assert ask("keys", "key:12345") == "key:12345"
        assert ask("ping") == "PONG" and not changed_code(server.pid)
    assert re.search(r"\bmain +\(earlier, open\)\n.*aeMain", rectrace("tree", "--depth", 2).stdout)
    calls = paths()
    [keys] = [path for path in calls if path.endswith(";call;keysCommand")]
    assert calls[keys] == 1 and calls[f"{keys};dictNext"] > 100_000
