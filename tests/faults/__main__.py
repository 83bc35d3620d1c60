"""The long form of the fault run: `make faults`, or `python -m tests.faults --seed 7 --kills 200`."""

import argparse
import math
import random
import tempfile
import time
from collections import Counter
from pathlib import Path

from tests.faults import damage, kills, troubles
from tests.faults.run import running, tell

KILLS_A_ROUND_OF_DAMAGE = 35  # so that 200 bring all six


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    parser.add_argument("--kills", type=int, default=200, help="besides those that the other faults need")
    arguments = parser.parse_args()
    print(f"seed {arguments.seed}", flush=True)
    began_s = time.monotonic()
    with tempfile.TemporaryDirectory(prefix="roomscribe-faults-") as folder:
        with running(Path(folder, "real"), arguments.seed, patient=True) as real:
            kills_s = mix(real, arguments.kills)
        with running(Path(folder, "small"), arguments.seed, small=True) as small:
            for story in troubles.DISK + troubles.CLOCK:
                tell(small, story, f"{story.__name__} ({type(small.machine).__name__})")
    print_table(real, small)
    print(
        f"\nseed {arguments.seed}: passed in {time.monotonic() - began_s:.0f} s, with "
        f"{real.kills + small.kills} hard kills in all; the stories of kills took {kills_s:.0f} s"
    )


def mix(rig, wanted):
    """Kills, with every other fault at a random place among them. Returns the seconds that the kills took."""
    stories = [*troubles.BROKER, *troubles.DISK, *troubles.CLOCK, *troubles.NEIGHBOURS]
    others = [(None, story) for story in [*stories, troubles.the_daemon_freezes]]
    others += damage.plan(rig, rounds=math.ceil(wanted / KILLS_A_ROUND_OF_DAMAGE))
    rig.random.shuffle(others)
    total, done, kills_s, deck = len(others), 0, 0.0, []
    while done < wanted or others:
        if others and done >= wanted * (1 - len(others) / total):
            title, story = others.pop()
            tell(rig, story, title)
        else:
            deck = deck or rig.random.sample(
                cards := [*kills.STORIES, *[kills.at_a_random_moment] * 5], len(cards)
            )
            before, began_s, story = rig.kills, time.monotonic(), deck.pop()
            tell(rig, story, f"a kill {story.__name__}")
            done, kills_s = done + rig.kills - before, kills_s + time.monotonic() - began_s
        print(f"{done:4} kills: {rig.story}", flush=True)
    return kills_s


def print_table(*rigs):
    print(f"\n{'Fault, and what was expected':<72}{'Times':>7}{'Longest wait':>14}")
    for rig in rigs:
        for story in sorted({story for story, _ in rig.waits}):
            print(story)
            for (told, what), waits_s in rig.waits.items():
                if told == story:
                    print(f"    {what:<68}{len(waits_s):>7}{max(waits_s):>12.1f} s")
    print("\nChecked by the observer")
    checked = Counter()
    for rig in rigs:
        checked.update(rig.observer.checked)
    for what, count in sorted(checked.items()):
        print(f"    {what:<68}{count:>7}")


if __name__ == "__main__":
    main()
