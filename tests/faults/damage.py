"""Damage to the files of the state folder, whichever they are.

Destroyed bytes may take events with them. That passes only if the unit says so and sets the file aside.
An incident must outlive the loss of any one file.
"""

import contextlib
import itertools
import os

PAGE = 4096
SETTINGS = {"privacy.json", "consent.json"}  # damage to these always counts, loss or not


def truncated(file, size, random):
    file.truncate(random.randrange(size))


def zeroed(file, size, random):
    file.write(bytes(size))


def given_a_page_of_noise(file, size, random):
    file.seek(random.randrange(0, size, PAGE))
    file.write(random.randbytes(min(PAGE, size - file.tell())))


def plan(rig, rounds):
    """Each round damages every file once, and six rounds do so in every way. Yields the stories, named."""
    with rig.telling("the state folder is filled"):
        _restore_settings(rig, SETTINGS)
        _put_something_at_stake(rig)
        names = sorted(_files(rig))
        rig.settle()
    for name in names:
        ways = list(itertools.product((truncated, zeroed, given_a_page_of_noise), (False, True)))
        for spoil, running in rig.random.sample(ways, min(rounds, len(ways))):
            title = f"{name} is {spoil.__name__} {'while running' if running else 'at the start'}"
            yield title, lambda rig, case=(name, spoil, running): _damage(rig, *case)


def _damage(rig, name, spoil, running):
    observer = rig.observer
    _put_something_at_stake(rig)
    if name == "privacy.json":
        rig.press("privacy", on=running)  # the file is all that a start can go by, whatever it said
        observer.begin_darkness("privacy was on, or its setting cannot be read", from_next_run=True)
    if not running:
        rig.kill()
    with contextlib.suppress(FileNotFoundError), (rig.machine.state / name).open("r+b") as file:
        if size := os.fstat(file.fileno()).st_size:  # a log may be empty just now
            spoil(file, size, rig.random)
    if running:
        _expect_report(rig) if name in SETTINGS else rig.expect_backlog()
        rig.kill()

    losses = rig.losses()
    assert "forgotten" not in str(losses), losses
    if losses or (not running if name in SETTINGS else _set_aside(rig)):
        rig.output += [f"(lost: {loss})\n" for loss in losses]
        _expect_report(rig)
        observer.excuse_repeats()
    observer.checked["damaged files"] += 1
    observer.checked["damaged files that cost events, and were reported"] += bool(losses)

    _restore_settings(rig, {name})
    for path in _set_aside(rig):  # as an installer would, who has looked at them
        path.unlink()
    rig.expect("the report ends when all is put right", lambda: rig.works("storage"))


def _expect_report(rig):
    rig.expect("/healthz names the storage", lambda: rig.fails("storage"))
    rig.expect("the file is set aside", lambda: _set_aside(rig))


def _set_aside(rig):
    return list(rig.machine.state.glob("*damaged*"))


def _put_something_at_stake(rig):
    rig.open_incident()
    rig.start_broker(admits=False)
    rig.expect_backlog()


def _restore_settings(rig, names):
    if "privacy.json" in names:
        rig.command("privacy", on=True)
        rig.command("privacy", on=False)
    if "consent.json" in names:
        rig.press("consent", by="the fault run")


def _files(rig):
    """Those that hold anything, but for drafts."""
    files = set()
    for path in rig.machine.state.rglob("[!.]*"):
        with contextlib.suppress(FileNotFoundError):
            if path.is_file() and path.stat().st_size:
                files.add(str(path.relative_to(rig.machine.state)))
    return files
