"""Names the object in one crop, or says that it shows none that is known."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import cv2
import numpy as np

from roomscribe.bundle import Bundle
from roomscribe.errors import InputError
from roomscribe.frames import Array, unit
from roomscribe.perception.objects.fisher import colour_sift, fisher_vector, resized
from roomscribe.perception.objects.model import GRAPH, NETWORK, TAUGHT, Codebook, NetworkModel, TaughtModel

if TYPE_CHECKING:
    from onnxruntime import InferenceSession

OpenSession = Callable[[bytes], "InferenceSession"]


@dataclass(frozen=True)
class Impression:
    """What the network makes of a crop."""

    features: Array
    probabilities: dict[str, float]  # by name; the rest is on classes that have no name here


class Network:
    def __init__(self, bundle: Bundle, open_session: OpenSession) -> None:
        self.model = bundle.load(NETWORK, NetworkModel)
        if GRAPH not in bundle.members:
            raise InputError(f"{bundle.origin}: damaged bundle: it has no {GRAPH}")
        self._session = open_session(bundle.members[GRAPH])

    def see(self, crop: Array) -> Impression:
        image = cv2.dnn.blobFromImage(resized(crop, self.model.side_px), swapRB=True)
        (features,), (logits,) = self._session.run(["features", "logits"], {"image": image})
        odds = np.exp(logits - logits.max())
        odds /= odds.sum()
        return Impression(
            features, {name: float(odds.take(own).sum()) for name, own in self.model.classes.items()}
        )

    def name(self, crop: Array, impression: Impression | None = None) -> str | None:
        """By its own classes. `impression` saves seeing the crop again."""
        if len(crop) < self.model.min_crop_px:
            return None
        probabilities = (impression or self.see(crop)).probabilities
        best = max(probabilities, key=probabilities.__getitem__)
        return best if probabilities[best] >= self.model.min_probability[best] else None


class Recogniser:
    """A home's own objects come before the network's classes."""

    def __init__(self, bundle: Bundle, open_session: OpenSession) -> None:
        self._network = Network(bundle, open_session) if bundle.has(NETWORK) else None
        self._taught = bundle.load(TAUGHT, TaughtModel) if bundle.has(TAUGHT) else None
        present = self._network.model.source if self._network else None
        if self._taught and self._taught.network not in (None, present):
            raise InputError(
                f"{bundle.origin}: its objects were taught with the network {self._taught.network}, "
                "which it no longer holds; train on their pictures again"
            )

    def name(self, crop: Array) -> str | None:
        network, taught, impression = self._network, self._taught, None
        if taught:
            impression = network.see(crop) if network and taught.network else None
            features = impression.features if impression else None
            best, familiar = classify(taught, descriptor(crop, features, taught.codebook))
            if familiar:
                return taught.names[best]
        return network.name(crop, impression) if network else None


def descriptor(crop: Array, features: Array | None, codebook: Codebook | None) -> Array:
    """Of length 1: the network's features, the Fisher vector, or both in equal parts. Peaks are damped."""
    parts = [] if features is None else [features]
    if codebook:
        parts.append(fisher_vector(colour_sift(crop), codebook))
    return unit(np.hstack([unit(np.sign(part) * np.sqrt(abs(part))) for part in parts], dtype=np.float32))


def classify(model: TaughtModel, point: Array) -> tuple[int, bool]:
    """The SVM's class, and whether the crop is like its examples: an SVM has an answer for anything."""
    scores = model.weights @ point + model.bias
    best = int(scores.argmax())
    likeness = (model.examples[model.example_class == best] @ point).max()
    return best, bool(scores[best] >= model.min_score and likeness >= model.min_likeness)
