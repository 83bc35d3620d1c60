"""Which rooms get which bundle: publishing, promoting and withdrawing."""

from __future__ import annotations

import tempfile
from pathlib import Path

from roomscribe.bundle import Bundle
from roomscribe.errors import InputError
from roomscribe.updates import answers
from roomscribe.updates.catalogue import Catalogue
from roomscribe.updates.needs import Needs
from roomscribe.updates.trial import try_out
from roomscribe_export.release.repository import Repository

_LEAST_DIGITS = 6  # of a digest that stands for a name


def publish(repository: Repository, path: Path, channel: str) -> str:
    """Tests the bundle as a unit will, gives it known answers if it has none, and offers it."""
    try:
        bundle = try_out(path, Needs())
    except InputError as error:
        raise InputError(f"{path}: not published: {error}") from error
    digest = repository.add(path.read_bytes() if bundle.has(answers.FOLDER) else _with_answers(bundle))
    names = repository.catalogue.names
    if digest not in names and bundle.name in names.values():
        raise InputError(
            f"{path}: another bundle has been published as {bundle.name}, and events could not tell the two "
            "apart; give this one a name of its own with --name"
        )
    names[digest] = bundle.name
    _offer(repository, digest, channel)
    return bundle.name


def publish_as(repository: Repository, path: Path, channel: str, name: str) -> str:
    with tempfile.TemporaryDirectory() as folder:
        renamed = Path(folder, path.name)
        Bundle(name, Bundle.read(path).members).write(renamed)
        try:
            return publish(repository, renamed, channel)
        except InputError as error:
            raise InputError(str(error).replace(str(renamed), str(path))) from error


def promote(repository: Repository, source: str, channel: str) -> str:
    catalogue = repository.catalogue
    if source not in catalogue.channels:
        raise InputError(f"there is no channel {source!r}, only {', '.join(catalogue.channels)}")
    if not (digest := catalogue.offer(source)):
        raise InputError(f"the channel {source} offers no bundle")
    _offer(repository, digest, channel)
    return catalogue.names[digest]


def withdraw(repository: Repository, name: str) -> str:
    """For good, and from every channel, each of which then offers what it did before."""
    catalogue = repository.catalogue
    digest = _find(catalogue, name)
    if digest not in catalogue.withdrawn:
        catalogue.withdrawn.append(digest)
    repository.commit()
    return catalogue.names[digest]


def _offer(repository: Repository, digest: str, channel: str) -> None:
    catalogue = repository.catalogue
    if digest in catalogue.withdrawn:
        raise InputError(
            f"{catalogue.names[digest]} has been withdrawn; to offer it again, publish it with a new --name"
        )
    catalogue.channels[channel] = [*(d for d in catalogue.channels.get(channel, []) if d != digest), digest]
    repository.commit()


def _find(catalogue: Catalogue, name: str) -> str:
    for digest, known in catalogue.names.items():
        if name == known or (len(name) >= _LEAST_DIGITS and digest.startswith(name)):
            return digest
    raise InputError(f"no bundle was published as {name!r}; there are: {', '.join(catalogue.names.values())}")


def _with_answers(bundle: Bundle) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        answers.with_known_answers(bundle).write(path := Path(folder, "bundle"))
        return path.read_bytes()
