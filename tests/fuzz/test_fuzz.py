"""The short run. `make fuzz` is the long one."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.fuzz.hostile import CASES

ROOT = Path(__file__).parents[2]


def run(*arguments):
    """In a process of its own, as one with threads must not fork."""
    return subprocess.run([sys.executable, *map(str, arguments)], cwd=ROOT, capture_output=True, text=True)


@pytest.fixture(scope="module")
def short_run(tmp_path_factory):
    return run("-m", "tests.fuzz", "--count", 80, "--keep", tmp_path_factory.mktemp("failures"))


def test_every_spoilt_file_is_read_soundly_or_refused_by_name(short_run):
    assert short_run.returncode == 0, short_run.stdout + short_run.stderr


@pytest.mark.parametrize("case", CASES)
def test_a_made_up_case_ends_quickly_and_as_it_should(short_run, case):
    (line,) = (line for line in short_run.stdout.splitlines() if f" {case}: " in line)
    assert line.startswith("ok")


SANDBOXED = """
import os
from roomscribe.errors import InputError
from tests.fuzz import sandbox

def read(folder):
    exec((folder / "code").read_text())

sandbox.CPU_S = 0.3
cases = ["while True: pass", "bytes(1 << 30)", "os.abort()"]
cases += ["raise InputError('bad')", "raise InputError(folder)", "1"]
for outcome in sandbox.outcomes(read, lambda number: {"code": cases[number].encode()}, len(cases)):
    print(outcome.kind, outcome.detail)
"""


def test_the_sandbox_notices_each_kind_of_failure_and_goes_on():
    expected = ["s of CPU", "MemoryError", "status -6", "names no file", "refused", "read"]
    lines = run("-c", SANDBOXED).stdout.splitlines()
    assert all(part in line for part, line in zip(expected, lines, strict=True)), lines
    assert [line.startswith("FAILED") for line in lines] == [True] * 4 + [False] * 2
