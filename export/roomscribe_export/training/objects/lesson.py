"""Teaches a bundle a home's own objects, from folders of pictures."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from roomscribe.bundle import CARD, Bundle, pack
from roomscribe.frames import Array
from roomscribe.perception.objects.model import NETWORK, TAUGHT
from roomscribe.perception.objects.recogniser import Network
from roomscribe.perception.runtime import open_session
from roomscribe_export.progress import progress
from roomscribe_export.training.objects.pictures import NOTHING, read_pictures
from roomscribe_export.training.objects.svm import Describer, describe_views, fit_codebook, fit_svm
from roomscribe_export.vision.objects import object_members

_HEADING = "\n## Taught objects\n"


@dataclass(frozen=True)
class Lesson:
    """What was learnt from pictures. It needs no motions, so bad pictures show before their long training."""

    objects: tuple[str, ...]
    members: Mapping[str, bytes]
    card: str

    @staticmethod
    def learn(
        folders: Sequence[Path],
        kind: str = "network",
        base: Bundle | None = None,
        weights: Path | None = None,
        seed: int = 0,
    ) -> Lesson:
        """`kind` is the descriptor: network, sift or both. The network is `base`'s, if it has one."""
        pictures = read_pictures(folders)
        members: dict[str, bytes] = {}
        network = None
        if kind != "sift":
            members = {} if base and base.has(NETWORK) else object_members(weights)
            network = Network(base if base and not members else Bundle("", members), open_session)
        labelled = [(name, picture) for name, own in pictures.items() for picture in own]
        codebook = None if kind == "network" else fit_codebook([picture for _, picture in labelled], seed)
        describe, random = Describer(network, codebook), np.random.default_rng(seed)
        views = [describe_views(picture, describe, random) for _, picture in progress(labelled, "pictures")]
        members |= pack(TAUGHT, fit_svm([name for name, _ in labelled], views, describe, seed))
        return Lesson(tuple(name for name in pictures if name != NOTHING), members, _card(pictures, describe))

    def teach(self, bundle: Bundle, name: str | None = None, notes: str = "") -> Bundle:
        """The bundle with these objects in place of any that it was taught before."""
        members = {path: data for path, data in bundle.members.items() if not path.startswith(f"{TAUGHT}/")}
        card = re.sub(f"(?s){_HEADING}.*?(?=\n## |\\Z)", "", members.get(CARD, b"").decode(errors="replace"))
        members |= {**self.members, CARD: f"{card}{self.card}\n{notes}".encode()}
        digest = hashlib.sha256(
            b"".join(data for path, data in self.members.items() if path.startswith(TAUGHT))
        )
        name = name or re.sub(r"\+objects-\w+", "", bundle.name) + f"+objects-{digest.hexdigest()[:6]}"
        return Bundle(name, members, bundle.origin)


def _card(pictures: Mapping[str, Sequence[Array]], describe: Describer) -> str:
    parts = ["colour SIFT Fisher vectors"] if describe.codebook else []
    if describe.network:
        parts.append(f"the features of {describe.network.model.source} (Apache-2.0; trained on ImageNet)")
    counts = "".join(f"- `{name}`: {len(own)} pictures\n" for name, own in pictures.items())
    return f"{_HEADING}A linear SVM over {' and '.join(parts)}. The bundle holds no picture.\n{counts}"
