"""Slips at the command line, and work that ends early."""

import os
import threading
from pathlib import Path

import pytest
from joblib import delayed

from roomscribe.errors import InputError
from roomscribe_export.cli import main
from roomscribe_export.parallel import in_parallel, meanwhile, workers


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("train . -o /proc/my.bundle", "/proc/my.bundle: cannot be written"),
        ("train . -o labels.csv", "labels.csv: is an input"),
        ("train . -o clip.npz", "clip.npz: is an input"),
        ("train . -o new.bundle --notes notes.md", "notes.md: No such file"),
        ("eval . --report /proc/report.html", "/proc/report.html: cannot be written"),
        ("eval . --bundle my.bundle --report my.bundle", "my.bundle: is an input"),
        ("discover clip.npz -o /proc/new/groups", "/proc/new/groups: cannot be written"),
        ("discover clip.npz -o my.bundle/groups", "my.bundle/groups: cannot be written"),
    ],
)
def test_a_slip_is_found_before_any_recording_is_read(tmp_path, monkeypatch, capsys, command, cause):
    monkeypatch.chdir(tmp_path)
    files = {"labels.csv": "recording,motion\nclip.npz,wave\n", "clip.npz": "unread", "my.bundle": "unread"}
    for name, text in files.items():
        Path(name).write_text(text)

    assert main(command.split()) == 1

    assert cause in capsys.readouterr().err
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == files


def test_an_interruption_ends_the_job_that_runs_meanwhile():
    def interrupted():
        with workers(2), meanwhile(delayed(lambda: threading.Event().wait())()):
            assert in_parallel([delayed(abs)(-1)], "other work") == [1]
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        interrupted()


def test_a_worker_that_dies_is_reported_without_a_traceback():
    with pytest.raises(InputError, match="try fewer --jobs"), workers(2):
        in_parallel([delayed(os._exit)(9)], "dying")
