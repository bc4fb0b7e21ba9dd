"""Checks the Spin model of the ring protocol, and that it notices each missing step."""

import re
import shutil

import pytest
from harness import ROOT, run

MODEL = ROOT / "tests" / "model" / "ring.pml"
VARIANTS = ["JOURNAL", "RESERVES", "NESTS"]
REMOVABLE = sorted(set(re.findall(r"#ifn?def (NO_\w+)", MODEL.read_text())))

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not shutil.which("spin"), reason="needs spin")]


def verify(*macros):
    run("spin", *(f"-D{macro}" for macro in macros), "-a", MODEL)
    run("gcc", "-w", "-O1", "-DSAFETY", "-DNOREDUCE", "-o", "pan", "pan.c")
    return run("./pan", "-n", "-w22", timeout=300).stdout


@pytest.mark.parametrize("full", ["DROP", "WAIT"])
@pytest.mark.parametrize("variant", ["PLAIN", *VARIANTS])
def test_no_interleaving_and_no_death_loses_or_doubles_a_record(variant, full):
    output = verify(variant, full)
    assert "errors: 0" in output and "not completed" not in output and "too small" not in output
    assert int(re.search(r"(\d+) states, stored", output)[1]) > 100_000


@pytest.mark.parametrize("step", REMOVABLE)
def test_the_model_fails_without(step):
    variant = [name for name in VARIANTS if step.startswith(f"NO_{name}_")]
    assert "assertion violated" in verify(step, *variant)
