"""Object regions, classes and names: python -m benchmarks.objects [regions] [classes] [names] [footage]"""

from __future__ import annotations

import re
import statistics
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from scipy.optimize import linear_sum_assignment

from benchmarks.common import DATA, WORK, cpu_s, table
from roomscribe.bundle import Bundle
from roomscribe.captures import Picture, Pinhole
from roomscribe.frames import Array, unit
from roomscribe.perception.objects.fisher import resized
from roomscribe.perception.objects.hands import handful
from roomscribe.perception.objects.recogniser import Network, classify
from roomscribe.perception.objects.regions import CELL_M, cloud, find_regions
from roomscribe.perception.runtime import open_session
from roomscribe_export.training.objects.pictures import list_pictures, read_picture
from roomscribe_export.training.objects.svm import Describer, describe_views, fit_codebook, fit_svm
from roomscribe_export.vision.objects import object_members

KINECT = Pinhole(525, 525, 319.5, 239.5)
FOLDS = 3
SETS = {"core50-sample": 1, "office-webcam": 1, "grocery-cartons": 3}  # every nth picture is used
OUR_NAMES = {"cup": "cup", "mug": "cup", "mobile_phone": "phone", "remote_control": "remote"}


def scene_regions(depth_mm: Array) -> Array:
    """A region number for every pixel, at the spacing that a hand at that distance would get."""
    distance_m = float(np.median(depth_mm[depth_mm > 0])) / 1000
    step = max(1, round(CELL_M * KINECT.fx / distance_m))
    thinned = slice(step // 2, None, step)
    found = find_regions(cloud(depth_mm, KINECT, thinned, thinned), step * distance_m / KINECT.fx)
    rows, columns = (np.arange(n) // step for n in depth_mm.shape)
    return found.take(rows, 0, mode="clip").take(columns, 1, mode="clip") * (depth_mm > 0)


def overlap(found: Array, truth: Array) -> tuple[float, float, float]:
    """Precision, recall and F over objects' pixels, with regions matched one to one. 0 is no object."""
    shared = np.zeros((truth.max() + 1, found.max() + 1))
    np.add.at(shared, (truth, found), 1)
    true, said = shared.sum(1)[1:], shared.sum(0)[1:]
    pairs = linear_sum_assignment(-shared[1:, 1:] / np.maximum(true[:, None] + said, 1))
    right = shared[1:, 1:][pairs].sum()
    return right / said.sum(), right / true.sum(), 2 * right / (said.sum() + true.sum())


def regions() -> None:
    scores: dict[str, list[tuple[float, float, float]]] = {}
    times_ms = []
    for path in sorted((DATA / "rgbd/mosd").glob("*_depth.png")):
        depth_mm, label, colour = (
            cv2.imread(str(path.with_name(path.name.replace("depth.png", end))), cv2.IMREAD_UNCHANGED)
            for end in ("depth.png", "label.png", "color.jpg")
        )
        truth = np.maximum(label.astype(int) // 10 - 1, 0)
        kind, number = re.findall(r"([a-z]+)(\d+)", path.name)[0]
        tuned = kind == "learn" and int(number) % 3 == 0
        groups = (
            ["used for the settings"]
            if tuned
            else ["held out"] + ["held out: clutter only"] * (kind == "test")
        )
        for group in [*groups, "all"]:
            scores.setdefault(group, []).append(overlap(scene_regions(depth_mm), truth))
        grip = np.median(cloud(depth_mm, KINECT, slice(None), slice(None))[:, truth == truth.max()], axis=1)
        cut = partial(handful, Picture(colour, depth_mm, KINECT), grip, np.full(3, np.nan))
        times_ms.append(1000 * cpu_s(cut, 15))
    table(
        ["Scenes", "Number", "Precision", "Recall", "F"],
        ([group, len(own), *(f"{x:.3f}" for x in np.mean(own, 0))] for group, own in scores.items()),
    )
    print(f"\nA hand's neighbourhood: {statistics.median(times_ms):.1f} ms, at most {max(times_ms):.1f} ms")


def instances(name: str) -> Iterator[tuple[str, int, Array]]:
    """Each picture's class, its fold and its pixels. All pictures of one object share a fold."""
    for kind, paths in list_pictures([DATA / "objects" / name]).items():
        objects = [path.stem.split("_")[2] if name == "core50-sample" else path.parent.name for path in paths]
        for path, own in list(zip(paths, objects, strict=True))[:: SETS[name]]:
            yield kind, sorted(set(objects)).index(own) % FOLDS, read_picture(path)


def _views(file: Path, pictures: tuple[Array, ...], describe: Describer) -> Array:
    """Kept, as they are slow to make. The seed gives every descriptor the same views."""
    if not file.exists():
        random = np.random.default_rng(0)
        file.parent.mkdir(parents=True, exist_ok=True)
        np.save(file, [describe_views(picture, describe, random) for picture in pictures])
    return np.load(file)


def classes(network: Network) -> None:
    rows, totals = [], np.zeros(4, int)
    for name in SETS:
        kinds, folds, pictures = zip(*instances(name), strict=True)
        by_network = _views(WORK / f"objects/{name}.npy", pictures, Describer(network, None))
        counts = np.array([len(kinds), 0, 0, 0])
        for fold in range(FOLDS):
            taught, tested = np.flatnonzero(np.array(folds) != fold), np.flatnonzero(np.array(folds) == fold)
            codebook = fit_codebook([pictures[index] for index in taught], 0)
            by_sift = _views(WORK / f"objects/{name}-sift{fold}.npy", pictures, Describer(None, codebook))
            methods = [
                (by_sift, Describer(None, codebook)),
                (by_network, Describer(network, None)),
                (unit(np.concatenate([by_network, by_sift], 2)), Describer(network, codebook)),
            ]
            for column, (views, describe) in enumerate(methods, 1):
                model = fit_svm([kinds[index] for index in taught], list(views[taught]), describe, 0)
                best = (views[tested, 0] @ model.weights.T + model.bias)[:, 1:].argmax(
                    1
                ) + 1  # it must choose
                counts[column] += sum(model.names[b] != kinds[i] for b, i in zip(best, tested, strict=True))
        rows.append((name, counts))
        totals += counts
    table(
        ["Errors on unseen objects", "Pictures", "Colour SIFT", "Network", "Both"],
        ([name, n[0], *(f"{e} ({e / n[0]:.0%})" for e in n[1:])] for name, n in [*rows, ("all", totals)]),
    )


def names(network: Network) -> None:
    """What single looks at real objects say, doubt included, as the crop shrinks."""
    seen = [(OUR_NAMES.get(kind), picture) for name in list(SETS)[:2] for kind, _, picture in instances(name)]
    products = sorted((DATA / "objects/grocery-cartons").glob("*/*/"))
    photos = {folder.name: list(map(read_picture, sorted(folder.glob("*.jpg")))) for folder in products[::4]}
    describe, random = Describer(network, None), np.random.default_rng(0)
    lesson = [(name, picture) for name, own in photos.items() for picture in own[:8]]
    model = fit_svm(
        [name for name, _ in lesson], [describe_views(p, describe, random) for _, p in lesson], describe, 0
    )

    def taught(crop: Array) -> str | None:
        best, familiar = classify(model, describe(crop))
        return model.names[best] if familiar else None

    trials = {
        "Built in": (network.name, seen),
        "Taught": (
            taught,
            [(n, p) for n, own in photos.items() for p in own[8:]] + [(None, p) for _, p in seen],
        ),
    }
    rows = []
    for title, (name_of, cases) in trials.items():
        for side in (128, 64, 48):
            said = [(truth, name_of(resized(picture, side))) for truth, picture in cases]
            known, others = [(t, s) for t, s in said if t], [s for t, s in said if not t]
            right, wrong = sum(t == s for t, s in known), sum(s not in (t, None) for t, s in known)
            rows.append(
                [title, side, f"{right} of {len(known)}", wrong, f"{sum(map(bool, others))} of {len(others)}"]
            )
    table(["Names", "Crop, px", "Right", "Wrong", "Unknown objects named"], rows)
    print(f"\nThe network: {1000 * cpu_s(lambda: network.see(seen[0][1]), 50):.1f} ms a crop")


def main(parts: list[str]) -> None:
    cv2.setNumThreads(1)
    if "regions" in parts:
        regions()
    for part in (classes, names):
        if part.__name__ in parts:
            part(Network(Bundle("objects", object_members()), open_session))
    if "footage" in parts:
        from benchmarks.objects_footage import footage

        footage()


if __name__ == "__main__":
    main(sys.argv[1:] or ["regions", "classes", "names", "footage"])
