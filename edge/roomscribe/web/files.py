"""The page's own files, read once, so that an upgrade on the disk never mixes with the daemon that runs."""

from __future__ import annotations

import hashlib
from pathlib import Path
from typing import NamedTuple

STATIC = Path(__file__).with_name("static")
MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
LANGUAGES = ("en", "de")  # of the labels, as in static/labels.js; any other gets the first


class File(NamedTuple):
    content: bytes
    media_type: str


class Files:
    """`edition` differs whenever they do. The page carries it, and loads itself anew when it is outdated."""

    def __init__(self, language: str) -> None:
        language = language.partition("-")[0]
        language = language if language in LANGUAGES else LANGUAGES[0]
        self._files = {
            path.name: File(path.read_bytes(), MEDIA_TYPES[path.suffix])
            for path in sorted(STATIC.iterdir())
            if path.suffix in MEDIA_TYPES
        }
        whole = b"".join([language.encode(), *(file.content for file in self._files.values())])
        self.edition = hashlib.sha256(whole).hexdigest()[:12]
        page, media_type = self._files["index.html"]
        root = f'<html lang="{language}" data-edition="{self.edition}">'
        self._files["index.html"] = File(page.replace(b'<html lang="en">', root.encode()), media_type)

    def get(self, name: str) -> File | None:
        return self._files.get(name)
