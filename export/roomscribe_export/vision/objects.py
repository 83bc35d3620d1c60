"""The object network of a bundle: timm's MobileNetV3, and the sentences' names for its classes."""

from __future__ import annotations

import hashlib
from pathlib import Path

from safetensors.numpy import load

from roomscribe.bundle import pack
from roomscribe.errors import InputError
from roomscribe.perception.objects.model import GRAPH, NETWORK, NetworkModel
from roomscribe.system.files import reading
from roomscribe_export.vision.objects_onnx import to_onnx

REPOSITORY = "timm/mobilenetv3_large_100.ra_in1k"
WEIGHTS = "model.safetensors"
SHA256 = "f425af34cc1cead2b5d6211f789a1f30b94835dc32f9c0fcc5a916e4fd2dde85"

_CLASSES = {
    "book": (446, 917, 921),  # binder, comic book, book jacket
    "bottle": (440, 720, 737, 898, 907),  # beer, pill, pop, water and wine bottle
    "broom": (462,),
    "cloth": (533, 591),  # dishrag, handkerchief
    "cup": (504, 647, 967, 968),  # coffee mug, measuring cup, espresso, cup
    "glass": (441, 572),  # beer glass, goblet
    "phone": (487, 590, 605),  # cellular telephone, hand-held computer, iPod
    "remote": (761,),
    "towel": (434, 700),  # bath and paper towel
}
# Any flat thing looks a little like a book, a phone or a remote, and a sleeve like a cloth or a towel.
_MIN_PROBABILITY = dict.fromkeys(_CLASSES, 0.5) | {"bottle": 0.35, "cup": 0.3, "cloth": 0.6, "towel": 0.6}


def object_members(folder: Path | None = None) -> dict[str, bytes]:
    """Bundle members, from the weights in `folder` or else from their publisher. Raises InputError."""
    path = _download() if folder is None else folder / WEIGHTS
    with reading(path) as file:
        weights = file.read(64 << 20)  # three times the right file
    if hashlib.sha256(weights).hexdigest() != SHA256:
        raise InputError(
            f"{path}: is damaged, or is not the {WEIGHTS} of {REPOSITORY}: its SHA-256 is not {SHA256}"
        )
    model = NetworkModel(
        REPOSITORY, side_px=160, min_crop_px=56, classes=dict(_CLASSES), min_probability=_MIN_PROBABILITY
    )
    return pack(NETWORK, model) | {GRAPH: to_onnx(load(weights))}


def _download() -> Path:
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(REPOSITORY, WEIGHTS))
    except Exception as error:  # the hub's errors and those of its HTTP client share no narrower base
        raise InputError(
            f"cannot download {WEIGHTS} of {REPOSITORY} from Hugging Face; fetch it on another machine, "
            f"and name its folder with --weights: {error}"
        ) from error
