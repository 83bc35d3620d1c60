"""Fits the classifier of taught objects: a codebook for colour SIFT, and a linear SVM."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture
from sklearn.svm import LinearSVC

from roomscribe.frames import Array, unit
from roomscribe.perception.objects.fisher import colour_sift
from roomscribe.perception.objects.model import Codebook, TaughtModel
from roomscribe.perception.objects.recogniser import Network, descriptor
from roomscribe_export.training.objects.pictures import NOTHING, as_in_the_room, surroundings

ROOM_VIEWS, CORNER_VIEWS = 6, 2  # of each picture, besides itself
MAX_EXAMPLES = 64  # kept of each class
SIFT_DIMENSIONS, GAUSSIANS = 64, 16
CODEBOOK_PICTURES = 100

# By descriptor: the least SVM score and likeness, set so that empty hands stay below them.
_LIMITS = {"network": (-0.3, 0.5), "sift": (0.1, 0.25), "both": (-0.2, 0.4)}


@dataclass(frozen=True)
class Describer:
    """The descriptor of a crop, as the appliance computes it."""

    network: Network | None
    codebook: Codebook | None

    def __call__(self, crop: Array) -> Array:
        return descriptor(crop, self.network.see(crop).features if self.network else None, self.codebook)


def fit_codebook(pictures: Sequence[Array], seed: int) -> Codebook:
    random = np.random.default_rng(seed)
    chosen = [pictures[index] for index in random.permutation(len(pictures))[:CODEBOOK_PICTURES]]
    sift = np.vstack(
        [colour_sift(view)[::3] for one in chosen for view in (one, as_in_the_room(one, random))]
    )
    with warnings.catch_warnings(), np.errstate(invalid="ignore"):  # blank pictures have no variance
        warnings.simplefilter("ignore", ConvergenceWarning)
        reduced = PCA(SIFT_DIMENSIONS, random_state=seed).fit(sift)
        mixture = GaussianMixture(GAUSSIANS, covariance_type="diag", reg_covar=1e-4, random_state=seed)
        mixture.fit(reduced.transform(sift).astype(np.float64))
    tables = reduced.mean_, reduced.components_.T, mixture.weights_, mixture.means_, mixture.covariances_**0.5
    return Codebook(*(np.asarray(table, np.float32) for table in tables))


def describe_views(picture: Array, describe: Describer, random: np.random.Generator) -> Array:
    """(views, F): the picture itself, then as in the room, then its corners."""
    views = [picture, *(as_in_the_room(picture, random) for _ in range(ROOM_VIEWS))]
    views += [surroundings(picture, random) for _ in range(CORNER_VIEWS)]
    return np.array([describe(view) for view in views])


def fit_svm(names: Sequence[str], views: Sequence[Array], describe: Describer, seed: int) -> TaughtModel:
    """From each picture's class and `describe_views`. Class 0 is NOTHING, to which all corners belong."""
    classes = [NOTHING, *sorted(set(names) - {NOTHING})]
    labels = np.concatenate([[classes.index(name)] * (1 + ROOM_VIEWS) + [0] * CORNER_VIEWS for name in names])
    points = np.vstack(views)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # as when pictures are copies of each other
        svm = LinearSVC(class_weight="balanced", dual=True, random_state=seed).fit(points, labels)
        examples = [_typical(points[labels == label], seed) for label in range(len(classes))]
    weights, bias = svm.coef_, svm.intercept_
    if len(classes) == 2:  # scikit-learn then keeps the second row only
        weights, bias = np.vstack([-weights, weights]), np.hstack([-bias, bias])
    kind = "sift" if not describe.network else "both" if describe.codebook else "network"
    return TaughtModel(
        names=(None, *classes[1:]),
        weights=weights.astype(np.float32),
        bias=bias.astype(np.float32),
        examples=np.vstack(examples).astype(np.float16),
        example_class=np.repeat(np.arange(len(classes), dtype=np.int32), list(map(len, examples))),
        min_score=_LIMITS[kind][0],
        min_likeness=_LIMITS[kind][1],
        network=describe.network.model.source if describe.network else None,
        codebook=describe.codebook,
    )


def _typical(points: Array, seed: int) -> Array:
    """Real points, one of each cluster: a cluster's mean would resemble everything."""
    if len(points) <= MAX_EXAMPLES:
        return points
    centres = KMeans(MAX_EXAMPLES, n_init=1, random_state=seed).fit(points).cluster_centers_
    return points[np.unique((unit(centres) @ points.T).argmax(1))]
