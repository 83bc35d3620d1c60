"""records.py SETTINGS folder|fit|set-aside: the unit's database, as seen by the release that runs this.

`folder` prints where it is. `fit` fails if a later release has converted it. `set-aside` then moves it away.
"""

import contextlib
import sqlite3
import sys
import time
from pathlib import Path

from roomscribe.config import load_settings
from roomscribe.errors import InputError

try:
    from roomscribe.storage.schema import FORMAT
except ModuleNotFoundError:  # release 0.1.0
    FORMAT = 1


def stored_format(path: Path) -> int:
    """It changes no byte and takes no lock, as a daemon may be running. The log may hold the latest word."""
    how = "mode=ro&vfs=unix-none" if Path(f"{path}-wal").exists() else "immutable=1"
    try:
        with contextlib.closing(sqlite3.connect(f"{path.absolute().as_uri()}?{how}", uri=True)) as db:
            db.execute("PRAGMA locking_mode = EXCLUSIVE")
            return int(db.execute("PRAGMA user_version").fetchone()[0])
    except sqlite3.DatabaseError:  # damaged, which every release deals with
        return 0


def set_aside(path: Path) -> None:
    """Under a name that every release erases with the history, and on `roomscribe erase`."""
    aside = path.with_name(f"damaged-newer-format-{time.time_ns()}.sqlite")
    for suffix in ("-wal", ""):
        with contextlib.suppress(FileNotFoundError):
            Path(f"{path}{suffix}").rename(f"{aside}{suffix}")
    for copy in (*path.parent.glob("events.*"), path.with_name("incidents.json")):
        copy.unlink(missing_ok=True)  # of parts of it; a later upgrade would take them for current
    print(f"The records are now in {aside}")


if __name__ == "__main__":
    try:
        database = load_settings(Path(sys.argv[1])).state_folder / "events.sqlite"
        if sys.argv[2] == "folder":
            print(database.parent)
        elif database.exists() and (found := stored_format(database)) > FORMAT:
            if sys.argv[2] == "fit":
                sys.exit(f"{database}: has format {found}, and that release reads only up to {FORMAT}")
            set_aside(database)
    except (InputError, OSError) as error:
        sys.exit(str(error))
