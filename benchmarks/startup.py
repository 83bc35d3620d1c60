"""How soon the daemon's page shows its timeline and summaries, with an empty and with a full history."""

from __future__ import annotations

import contextlib
import tempfile
import time
from datetime import datetime, timezone
from pathlib import Path

from benchmarks.live_camera import cpu_s, megabytes
from roomscribe.care.diary import TALLY_S, Tally, Total
from roomscribe.delivery.store import HISTORY_S, Note, Parcel, Store
from roomscribe.events import Description, Event
from roomscribe.system.clock import Moment, Reading
from tests.appliance import Running
from tests.mosquitto import free_port


def fill(folder: Path, count: int) -> None:
    """72 hours of tallies, and `count` delivered events."""
    data = Description(sentence="a person walks", motion="walk", confidence=1, start_s=0, end_s=3, model="m")
    body = Event.stamp(data, "room", datetime.now(timezone.utc)).model_dump_json()
    parcels = [Parcel(seq, 0, "", seq * HISTORY_S / count, body) for seq in range(1, count + 1)]
    notes = [Note("clock", "", Reading(elapsed_s=HISTORY_S, moment=Moment.now()).model_dump_json(), None)]
    for made_s in range(0, HISTORY_S, TALLY_S):
        tally = Tally(made_s=made_s, wall_s=time.time() - HISTORY_S + made_s, length_s=TALLY_S)
        tally.seconds = {"watching": TALLY_S}
        tally.motions = {f"motion_{number}": Total(count=9, duration_s=27) for number in range(12)}
        notes.append(Note("tally", str(made_s), tally.model_dump_json(), made_s))
    with contextlib.closing(Store(folder, "room", count)) as store:
        store.commit(parcels, range(1, count + 1), 0, HISTORY_S, notes)


def main() -> None:
    print("events  CPU s  wall s  MB")
    for count in (0, 10_000, 100_000):
        with tempfile.TemporaryDirectory() as name:
            if count:
                fill(Path(name), count)
            flags = ["--unit", "room", "--state-dir", name, "--broker", f"mqtt://127.0.0.1:{free_port()}"]
            began_s = time.monotonic()
            unit = Running(Path(name, "log"), ["run", *flags, "--http", "127.0.0.1:0"])
            try:
                assert len(unit.get("api/history").json()["timeline"]) == min(count, 100)
                took_s, pid = time.monotonic() - began_s, unit.process.pid
                print(f"{count:6}  {cpu_s(pid):5.2f}  {took_s:6.2f}  {megabytes(pid, 'VmRSS'):.0f}")
            finally:
                unit.stop()


if __name__ == "__main__":
    main()
