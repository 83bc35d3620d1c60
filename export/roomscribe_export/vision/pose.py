"""The pose networks of a bundle: Google's BlazePose, from the last mediapipe wheels that hold its weights."""

from __future__ import annotations

import hashlib
import os
import subprocess
import sys
import tempfile
import zipfile
import zlib
from pathlib import Path

from roomscribe.bundle import pack
from roomscribe.errors import InputError
from roomscribe.perception.pose import DETECTOR, FOLDER, LANDMARKS, PoseSettings
from roomscribe.system.files import reading, replacing
from roomscribe_export.vision.tflite_to_onnx import to_onnx

# The wheel is only unpacked, so any platform's will do. Naming one makes the download the same everywhere.
_DOWNLOAD = (
    "download --no-deps --only-binary :all: --python-version 3.10 --platform manylinux2014_aarch64 "
    "mediapipe==0.10.18"
)
_DOWNLOAD_S = 600
_MAX_BYTES = 16 << 20
_DETECTOR_FILE, _LANDMARKS_FILE = "pose_detection.tflite", "pose_landmark_full.tflite"
SHA256 = {
    _DETECTOR_FILE: "9ba9dd3d42efaaba86b4ff0122b06f29c4122e756b329d89dca1e297fd8f866c",
    _LANDMARKS_FILE: "e9a5c5cb17f736fafd4c2ec1da3b3d331d6edbe8a0d32395855aeb2cdfd64b9f",
}


def pose_members(folder: Path | None = None) -> dict[str, bytes]:
    """Bundle members, from the weights in `folder` or else from their publisher. Raises InputError."""
    models = _published() if folder is None else _read(folder)
    # The outline of the body, Identity_2, is left out: it would cost a third of the time.
    outputs = {"Identity": "landmarks", "Identity_1": "presence", "Identity_3": "heat", "Identity_4": "guess"}
    return pack(FOLDER, PoseSettings()) | {
        DETECTOR: to_onnx(models[_DETECTOR_FILE], {"Identity": "boxes", "Identity_1": "logits"}),
        LANDMARKS: to_onnx(models[_LANDMARKS_FILE], outputs),
    }


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "roomscribe"


def _published() -> dict[str, bytes]:
    try:
        return _read(cache_folder())
    except InputError:  # not there yet, or damaged
        pass
    with tempfile.TemporaryDirectory() as scratch:
        _download(Path(scratch))
        models = _read(Path(scratch))
    for name, content in models.items():
        with replacing(cache_folder() / name) as file:
            file.write(content)
    return models


def _download(folder: Path) -> None:
    """Through pip, which knows the site's mirror, proxy and certificates."""
    command = [sys.executable, "-m", "pip", *_DOWNLOAD.split(), "--quiet", "-d", str(folder)]
    try:
        result = subprocess.run(command, capture_output=True, text=True, timeout=_DOWNLOAD_S, check=False)
        cause = result.stderr.strip().rpartition("\n")[2] if result.returncode else None
    except subprocess.TimeoutExpired:
        cause = f"no answer in {_DOWNLOAD_S} s"
    if cause is not None:
        raise InputError(
            f"cannot download the pose networks; run `pip {_DOWNLOAD}` on another machine, "
            f"and name the wheel's folder with --weights: {cause}"
        )


def _read(folder: Path) -> dict[str, bytes]:
    """The models in a folder, loose or still in their wheel, checked against their hashes."""
    wheels, models = sorted(folder.glob("mediapipe*.whl")), {}
    for name, sha256 in SHA256.items():
        source = folder / name if (folder / name).exists() or not wheels else wheels[0]
        if not source.exists():
            raise InputError(f"{folder}: holds neither {name} nor a wheel of mediapipe 0.10.14 to 0.10.21")
        models[name] = _content(source, name)
        if hashlib.sha256(models[name]).hexdigest() != sha256:
            raise InputError(f"{source}: is damaged, or is not Google's {name}: its SHA-256 is not {sha256}")
    return models


def _content(source: Path, name: str) -> bytes:
    with reading(source) as file:
        if source.name == name:
            return file.read(_MAX_BYTES)
        try:
            with zipfile.ZipFile(file) as wheel:
                for member in wheel.namelist():
                    if member.endswith(f"/{name}"):
                        return wheel.open(member).read(_MAX_BYTES)
        except (zipfile.BadZipFile, zlib.error, EOFError) as error:
            raise InputError(f"{source}: is damaged: {error}") from error
    raise InputError(f"{source}: holds no {name}; mediapipe 0.10.14 to 0.10.21 do")
