"""Folders of object pictures, one subfolder a class, and the views of them that training sees."""

from __future__ import annotations

import io
import math
import unicodedata
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from roomscribe.errors import InputError
from roomscribe.frames import Array
from roomscribe.perception.objects.fisher import resized
from roomscribe.perception.objects.hands import MIN_CROP_PX
from roomscribe.sources.tables import plain_name
from roomscribe.system.files import reading
from roomscribe_export.datasets.labels import LABELS

NOTHING = "nothing"  # the subfolder for empty hands, and for things that must not be named
MIN_PICTURES = 3  # of a class
MAX_PICTURES = 5000
MAX_CLASSES = 100
MAX_PICTURE_BYTES = 64 << 20
MAX_PIXELS = 120 * 10**6
SIDE_PX = 192

_READABLE = (".jpg", ".jpeg", ".png", ".bmp", ".webp", ".tif", ".tiff")
_UNREADABLE = (".heic", ".heif", ".avif", ".gif", ".dng")  # pictures too, so never passed over in silence


def holds_pictures(folder: Path) -> bool:
    """As opposed to a data set, or a frame folder."""
    others = (folder / LABELS, folder / "camera.json")
    return folder.is_dir() and not any(map(Path.exists, others)) and any(_pictures(folder))


def read_pictures(folders: Sequence[Path]) -> dict[str, list[Array]]:
    """Each class's pictures. Raises InputError."""
    return {name: list(map(read_picture, paths)) for name, paths in list_pictures(folders).items()}


def list_pictures(folders: Sequence[Path]) -> dict[str, list[Path]]:
    """Each class's files, at any depth below its subfolder. `Pill Box` and `pill-box` are `pill_box`."""
    classes: dict[str, list[Path]] = {}
    for folder in dict.fromkeys(folders):
        for path in sorted(_pictures(folder)):
            name = plain_name(unicodedata.normalize("NFC", path.relative_to(folder).parts[0]))
            if path.parent == folder or not name.isprintable() or not any(map(str.isalnum, name)):
                raise InputError(
                    f"{path}: must lie in a subfolder of {folder} that is named after its object"
                )
            if path.suffix.lower() in _UNREADABLE:
                raise InputError(f"{path}: this kind of picture cannot be read; save it as JPEG or PNG")
            classes.setdefault(name, []).append(path)
    where = ", ".join(map(str, folders))
    if len(classes) > MAX_CLASSES or sum(map(len, classes.values())) > MAX_PICTURES:
        raise InputError(
            f"{where}: a bundle learns at most {MAX_CLASSES} objects from {MAX_PICTURES:,} pictures"
        )
    if not classes.keys() - {NOTHING}:
        raise InputError(f"{where}: has no subfolder with pictures of an object")
    if few := [name for name, paths in classes.items() if len(paths) < MIN_PICTURES]:
        raise InputError(f"{where}: fewer than {MIN_PICTURES} pictures of {', '.join(few)}")
    return dict(sorted(classes.items()))


def read_picture(path: Path) -> Array:
    """The square in its middle, (SIDE_PX, SIDE_PX, 3) uint8 BGR."""
    with reading(path) as file:
        if path.stat().st_size > MAX_PICTURE_BYTES:
            raise InputError(f"{path}: is larger than {MAX_PICTURE_BYTES >> 20} MB")
        content = file.read()
    if (declared := _declared_pixels(content)) > MAX_PIXELS:
        raise InputError(f"{path}: has more than {MAX_PIXELS // 10**6} megapixels; save it smaller")
    try:
        pixels = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_COLOR) if declared else None
    except cv2.error:  # longer or wider than OpenCV allows
        pixels = None
    if pixels is None:
        raise InputError(f"{path}: is damaged, or not a picture")
    side = min(pixels.shape[:2])
    if side < MIN_CROP_PX:
        raise InputError(f"{path}: is too small: a picture needs {MIN_CROP_PX} pixels each way")
    top, left = ((size - side) // 2 for size in pixels.shape[:2])
    return resized(pixels[top : top + side, left : left + side], SIDE_PX)


def as_in_the_room(picture: Array, random: np.random.Generator) -> Array:
    """A close-up as the unit would see it: small, askew, off centre, and in other light."""
    middle = (SIDE_PX / 2, SIDE_PX / 2)
    move: Array = cv2.getRotationMatrix2D(middle, random.normal(0, 15), random.uniform(0.8, 1.2))
    move[:, 2] += random.normal(0, SIDE_PX / 20, 2)
    view = cv2.warpAffine(picture, move, (SIDE_PX, SIDE_PX), borderMode=cv2.BORDER_REPLICATE)
    return cv2.convertScaleAbs(resized(view, int(random.integers(40, 112))), alpha=random.uniform(0.6, 1.2))


def surroundings(picture: Array, random: np.random.Generator) -> Array:
    """A corner, which shows the table, the wall or the hand: what must not be taken for the object.

    Half are grey. Objects never are, or infrared's greyness itself would count as a sign of one.
    """
    side = int(random.integers(SIDE_PX // 5, SIDE_PX // 3))
    corner = np.ascontiguousarray(np.rot90(picture, int(random.integers(4)))[:side, :side])
    return corner if random.random() < 0.5 else cv2.merge([cv2.cvtColor(corner, cv2.COLOR_BGR2GRAY)] * 3)


def _declared_pixels(content: bytes) -> float:
    """By the header, or 0 without one. OpenCV would take gigabytes for a small file that declares so much."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of sizes under our limit, and of odd metadata
        try:
            return math.prod(Image.open(io.BytesIO(content)).size)
        except Image.DecompressionBombError:
            return math.inf
        except (OSError, ValueError):
            return 0


def _pictures(folder: Path) -> Iterator[Path]:
    """Without what file managers leave behind, such as `._cup.jpg` and `__MACOSX`."""
    for entry in folder.glob("[!.]*"):  # apart, so that a class may be a link to a folder
        for path in entry.rglob("*") if entry.is_dir() else [entry]:
            hidden = any(part.startswith((".", "__MACOSX")) for part in path.relative_to(folder).parts)
            if path.suffix.lower() in _READABLE + _UNREADABLE and not hidden:
                yield path
