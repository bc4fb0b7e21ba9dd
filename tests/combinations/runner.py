"""Builds a seed's program, records it, and judges the result."""

import collections
import dataclasses
import os
import re
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

from harness import INCLUDE, LINK_SHARED, PROGRAMS, RECTRACE, info, run
from instrumenting import CACHE

from . import compare, emit, expect, factors, observe, truth

RUNTIME = PROGRAMS / "combinations"
COMPILERS = {"gcc": {"c": "gcc", "c++": "g++"}, "clang": {"c": "clang", "c++": "clang++"}}
SECONDS_MAX = 60


def logged(folder, *command, env=None, **options):
    """Runs a command in `folder`, and adds it to the file `commands` there."""
    words = [f"{key}={value}" for key, value in (env or {}).items()] + [*map(str, command)]
    with open(folder / "commands", "a") as log:
        print("env", shlex.join(words), file=log)
    return run(*command, env=env, cwd=folder, timeout=SECONDS_MAX, **options)


def build(program, choice, folder, kind):
    """Makes folder/`kind`, which is plain or traced."""
    effects, language = factors.effects(choice), choice["language"]
    cc = [COMPILERS[choice["compiler"]][language]]
    is_rebuilt = kind == "traced" and choice["hooks"] == "rebuilt"
    cc = [RECTRACE, "cc", *cc] if is_rebuilt else [*cc, *INCLUDE]
    cc += ["-DREC_DISABLE"] if kind == "plain" else []
    link = LINK_SHARED if kind == "traced" and not is_rebuilt else []
    cc += ["-w", "-D_GNU_SOURCE", "-pthread", f"-I{RUNTIME}"]
    cc += " ".join(effect.flags for effect in effects).split()
    inputs = ["-x", "c", RUNTIME / "runtime.c", "-x", language, "program.c", "-x", "none"]
    texts = emit.sources(program, choice["library"] == "on")
    for part, text in texts.items():
        (folder / f"{part}.c").write_text(text)
    if "library" in texts:
        inputs.append(folder / f"lib{kind}.so")
        source = ["-x", language, "library.c", "-x", "none"]
        logged(folder, *cc, "-fPIC", "-shared", "-o", inputs[-1], *source, *link)
    flags = " ".join(effect.program_flags for effect in effects).split()
    logged(folder, *cc, *flags, "-o", kind, *inputs, *link)


def leave_out_skipped(program, folder):
    """Tells the model which functions the planner leaves alone."""
    command = [RECTRACE, "record", "--instrument", "all", "--paused", "./traced"]
    logged(folder, *command, env=CACHE)
    modules = info(folder / "trace.rtrace")["instrumented"]
    skipped = {function["name"] for module in modules for function in module["skipped"]}
    for function in program.functions:
        function.traced &= function.name not in skipped
    assert 3 * sum(f.traced for f in program.functions) > 2 * len(program.functions), skipped
    truth.processes.cache_clear()


def rules_for_the_rest(program, folder):
    """Plans find more than the model has: the runtime, untraced functions and other imports."""
    files = [file for file in (folder / "traced", folder / "libtraced.so") if file.exists()]
    symbols = re.findall(r"(?m)^(\w+)\S* [TtWwU] ", run("nm", "-P", *files).stdout)
    known = {f.name for f in program.functions if f.traced} | set(truth.IMPORTS.values())
    others = [f"module:{name}*" for name in ("libstdc++", "libgcc_s", "libm.so")]
    hidden = [f"{name},-{name}.part.*" for name in sorted(set(symbols) - known)] + others
    return ",".join(f"-{name}" for name in hidden)


def judge(process, flows, env, muted, says):
    """If the trace says that a jump may have left spans, those that one did leave are excused."""
    wrapped = "wrapped" in says
    try:
        judge_trees(process, flows, env, muted, wrapped, set())
    except AssertionError:
        if "span_ends" not in says:
            raise
        judge_trees(process, flows, env, muted, wrapped, expect.left_unseen(process, env, muted))
        says.add("excused")


def judge_trees(process, flows, env, muted, wrapped, excused):
    flows = {
        name: dataclasses.replace(flow, root=compare.without(flow.root, excused), excused=excused)
        for name, flow in flows.items()
    }
    for thread in sorted({call.thread for call in process.calls}):
        tried = []
        for trees, whole in expect.candidates(process, thread, env, muted):
            pairs = [
                (flows.get(name) or compare.Recorded(compare.Node(name), excused=excused), true)
                for name, true in trees.items()
                if name in flows
                or whole
                and not compare.may_be_absent(true, muted | excused, wrapped)
            ]
            tried.append(
                [(fault, pair) for pair in pairs if (fault := compare.fault(*pair, whole))]
            )
            if not tried[-1]:
                break
        else:
            fault, (recorded, true) = max(tried, key=lambda f: (-len(f), compare.alike(*f[0][1])))[
                0
            ]
            where = f"process {process.number}, flow {true.name}"
            raise AssertionError(f"{where}: {fault}; {compare.difference(recorded, true)}")
    for name in set(flows) - {call.flow for call in process.calls}:
        assert not flows[name].root.children, f"process {process.number} has no flow {name}"


def record(seed, choice, program, folder):
    """Returns which kinds of lack the trace has. A fault is an AssertionError."""
    effects = factors.effects(choice)
    processes = truth.processes(program, choice["ending"] != "return", choice["libcalls"] == "on")
    fields = expect.settings(seed, processes)
    env = {key: value.format(**fields) for effect in effects for key, value in effect.env.items()}
    launcher = " ".join(effect.launcher for effect in effects).split()

    plain = logged(folder, "../plain", env=env, status=None)
    said = [int(line.split()[1]) for line in plain.stdout.splitlines() if line.startswith("ran")]
    assert said == [p.ran for p in processes[1:] + processes[:1]], f"the model is wrong: {plain}"
    (folder / "pids").unlink()
    (folder / "events").unlink(missing_ok=True)

    with tempfile.TemporaryDirectory(prefix="librec-test-", dir="/dev/shm") as rings:
        command = [RECTRACE, "record", *launcher, "--"] if choice["to"] == "record" else []
        more = {"REC_RING_DIR": rings}
        if launcher:
            rules = [env.get("REC_FILTER", ""), rules_for_the_rest(program, folder.parent)]
            more |= CACHE | {"REC_FILTER": ",".join(filter(None, rules))}
        traced = logged(folder, *command, "../traced", env=env | more, status=None)
        errors = [
            e for e in traced.stderr.splitlines() if not e.startswith(("librec:", "rectrace:"))
        ]
        assert (traced.returncode, traced.stdout, errors) == (
            plain.returncode,
            plain.stdout,
            [],
        ), f"the program was harmed:\n{plain}\n{traced}"
        pids = [int(pid) for pid in (folder / "pids").read_text().split()]
        if "BACKEND" in env:
            # A back end has no trace to say so in.
            recorded, says = observe.from_backend(folder / "events", pids), {"span_ends"}
        else:
            recorded, says = observe.from_trace(folder / "trace.rtrace")
            # The rings are about to go, and a kept trace should be whole without them.
            run(RECTRACE, "recover", folder / "trace.rtrace")

    flows = [flow for flows in recorded.values() for flow in flows.values()]
    muted = {name for flow in flows for name in flow.muted}
    counts = collections.Counter(call.name for each in processes for call in each.calls)
    assert all(counts[name] >= 1000 for name in muted), f"not all of these are hot: {muted}"
    assert env["REC_FULL"] == "drop" or not any(flow.lost for flow in flows), "events were lost"
    # The note of a child's removal is in one of the rotated files, and goes with that.
    lacks_children = "removed" in says or ("wrapped" in says and env.get("REC_ROTATE") == "64K,1")
    for pid, process in zip(pids, processes):
        if process.number and env.get("REC_CHILDREN") == "off":
            assert not recorded[pid] and not says & {"children", "files"}, "a child was recorded"
        elif recorded[pid] or not (process.number and lacks_children):
            judge(process, recorded[pid], env, muted, says)
    return says | {
        lack for lack in ["muted", "lost", "not_kept"] for flow in flows if getattr(flow, lack)
    }


def run_seeds(seeds, folder):
    """Yields (seed, its fault or None, its kinds of lack). The last build stays in `folder`."""
    built = None
    for seed in seeds:
        number, choice = seed // factors.RUNS_PER_BUILD, factors.choice_of(seed)
        try:
            if built != number:
                shutil.rmtree(folder, ignore_errors=True)
                os.makedirs(folder)
                program = truth.draw(number, choice["language"] == "c++")
                for kind in ["plain", "traced"]:
                    build(program, choice, Path(folder), kind)
                if choice["hooks"] == "instrumented":
                    leave_out_skipped(program, folder)
                built = number
            os.mkdir(folder / str(seed))
            yield seed, None, record(seed, choice, program, folder / str(seed))
        except (AssertionError, subprocess.TimeoutExpired) as fault:
            described = " ".join(f"{factor}={value}" for factor, value in choice.items())
            yield seed, f"seed {seed}: {described}\n{fault}", set()
