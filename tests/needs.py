"""What some tests need from outside the checkout. Without it they skip; in CI they fail."""

import os
import shutil
from pathlib import Path

import pytest

DATA = Path(os.environ.get("ROOMSCRIBE_DATA", Path(__file__).parents[2] / "shared" / "data"))


def _missing(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def public_data(relative):
    """The path of a public data set or file, such as "motion/kard"."""
    if not (DATA / relative).exists():
        _missing(f"needs the public data {relative}; set ROOMSCRIBE_DATA to the folder that holds it")
    return DATA / relative


def program(name):
    """The path of a system program."""
    return shutil.which(name, path=os.environ["PATH"] + ":/usr/sbin") or _missing(f"needs {name} installed")


def library(name):
    """The path of a system library, such as "faketime/libfaketime.so.1"."""
    paths = (path for pattern in ("lib*", "lib/*") for path in Path("/usr").glob(f"{pattern}/{name}"))
    return next(paths, None) or _missing(f"needs {name} installed")
