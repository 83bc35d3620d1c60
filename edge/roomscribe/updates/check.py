"""One check for a model, from the server's metadata to the ledger. The daemon runs it as a child process.

Whatever a server or a bundle makes it do (hang, crash, fill memory) then ends with that process.
"""

from __future__ import annotations

import contextlib
import os
import sys
from collections.abc import Callable
from pathlib import Path

from roomscribe.errors import InputError
from roomscribe.system.process import die_with_parent
from roomscribe.updates.client import connect
from roomscribe.updates.errand import Job, Progress
from roomscribe.updates.ledger import Model
from roomscribe.updates.slots import Slots
from roomscribe.updates.trial import try_out


def check(job: Job, tell: Callable[[Progress], None]) -> str:
    """Installs what the channel offers, if the unit wants it and it passes. Otherwise raises InputError.

    Returns any warning that the repository is about to expire.
    """
    slots = Slots(job.state_folder, job.fallback)
    with slots.receiving(), connect(job.url, job.root_file, slots.folder) as client:
        catalogue = client.catalogue()
        offer = catalogue.offer(job.channel) if job.channel in catalogue.channels else None
        model = Model(digest=offer, name=catalogue.names.get(offer, offer[:12])) if offer else None
        with slots.changing() as ledger:
            ledger.withdraw(catalogue.withdrawn)
            ledger.follow(offer)
        tell(Progress(step="checking", offer=model))
        if job.channel not in catalogue.channels:
            raise InputError(
                f"the repository has no channel {job.channel!r}, only {', '.join(catalogue.channels)}"
            )
        if not (model and ledger.wants(model.digest)):
            return client.warning()
        if rejection := ledger.rejection(model.digest, str(job.needs)):
            raise InputError(f"{model.name} was rejected: {rejection.reason}")

        tell(Progress(step="downloading", offer=model))
        client.download(model.digest, slots.incoming, job.max_bytes)
        tell(Progress(step="testing", offer=model))
        try:
            try_out(slots.incoming, job.needs)
        except InputError as error:
            with slots.changing() as ledger:
                ledger.reject(model, str(error), str(job.needs))
            raise InputError(f"{model.name} was rejected: {error}") from error
        slots.install(model)
        return client.warning()


def main() -> None:
    """A job on standard input; its progress on standard output, one JSON object a line."""
    job = Job.model_validate_json(sys.stdin.read())
    os.nice(10)
    if sys.platform == "linux":
        die_with_parent(job.parent)
        with contextlib.suppress(OSError):  # if memory runs out, the kernel ends us and not the daemon
            Path("/proc/self/oom_score_adj").write_text("1000")

    def tell(progress: Progress) -> None:
        print(progress.model_dump_json(), flush=True)

    try:
        fault = check(job, tell)
    except InputError as error:
        fault = str(error)
    tell(Progress(step="idle", fault=fault))


if __name__ == "__main__":
    main()
