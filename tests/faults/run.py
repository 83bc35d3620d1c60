"""Tells stories to a rig, one after the other, and has the observer check each."""

import contextlib

from tests.faults.machine import Machine, SmallMachine
from tests.faults.rig import Rig


@contextlib.contextmanager
def running(folder, seed, small=False, patient=False):
    """A rig whose unit is watching. Its machine is `small` only where the system permits that."""
    folder.mkdir(exist_ok=True)
    machine = SmallMachine(folder) if small and SmallMachine.is_permitted(folder) else Machine(folder)
    with contextlib.closing(Rig(machine, seed, patient)) as rig:
        tell(rig, lambda _: None, "the first start")
        yield rig


def tell(rig, story, title=None):
    with rig.telling((title or story.__name__).replace("_", " ")):
        story(rig)
        rig.settle()
