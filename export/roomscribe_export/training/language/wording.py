"""Takes a data set's own wording of alerts and summaries into the bundle."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

from roomscribe.bundle import Bundle
from roomscribe.care.wording import Wording
from roomscribe.errors import InputError
from roomscribe.system.files import reading
from roomscribe_export.progress import note


def wording_members(folders: Iterable[Path], languages: Iterable[str]) -> dict[str, bytes]:
    """Each folder's `wording/LANGUAGE.json`, checked as a unit will. Of two for one language, the last."""
    members = {}
    for folder in folders:
        for path in sorted(folder.glob("wording/[!.]*.json")):
            language = path.stem.lower().partition("-")[0]
            with reading(path) as file:
                members[f"wording/{language}.json"] = file.read()
            Wording.of(Bundle("", members, str(folder)), language)
    for language in languages:
        try:
            Wording.of(Bundle("", members), language)
        except InputError:
            note(f"No unit can choose the language {language} until a data set has wording/{language}.json.")
    return members
