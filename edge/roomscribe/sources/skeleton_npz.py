"""Recordings as .npz: `time_s` (T), `joints` (J) and `positions` (T, J, 3), read a block at a time."""

from __future__ import annotations

import shutil
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import numpy as np

from roomscribe.archives import DAMAGE, StoredArray, open_archive
from roomscribe.errors import InputError
from roomscribe.frames import JOINTS, OBJECT, Array, Skeletons
from roomscribe.sources.skeleton_checks import BLOCK_FRAMES, MAX_FRAMES, RawBlock, stored
from roomscribe.sources.tables import plain_name
from roomscribe.system.files import reading

MAX_JOINTS = 256
MAX_UNPACKED_BYTES = 16 << 30  # a week at 30 frames a second, of 32 joints in float64, is 13 GiB
MAX_PACKING_RATIO = 500  # real recordings pack 2 to 1, an empty room 200 to 1, a zip bomb 1000 to 1
_SMALL_BYTES = 4 << 20  # held in memory, however well it packs

_ARRAYS = ("time_s", "joints", "positions")


def read(path: Path) -> Iterator[RawBlock]:
    with reading(path) as file:
        if file.read(2) != b"PK":
            raise InputError(f"{path}: is not a NumPy .npz file")
        try:
            with open_archive(file) as archive:
                _check_archive(path, archive)
                time_s, joints, positions = (_open(archive, name) for name in _ARRAYS)
                _check_layout(path, time_s, joints, positions)
                core = _core_joints(path, joints)
                _check_sum(time_s)
                for block in (_from_columns if positions.fortran_order else _from_rows)(positions, core):
                    yield RawBlock(time_s.take(len(block)), block)
        except DAMAGE as error:
            raise InputError(f"{path}: is truncated or damaged ({error})") from error


def write(file: BinaryIO, skeletons: Skeletons) -> None:
    joints, positions = stored(skeletons)
    np.savez_compressed(file, time_s=skeletons.time_s, joints=np.array(joints), positions=positions)


def _check_archive(path: Path, archive: zipfile.ZipFile) -> None:
    if missing := [name for name in _ARRAYS if f"{name}.npy" not in archive.namelist()]:
        raise InputError(f"{path}: is not a skeleton recording: it has no array named {' or '.join(missing)}")
    size = sum(archive.getinfo(f"{name}.npy").file_size for name in _ARRAYS)
    if size > min(MAX_UNPACKED_BYTES, max(_SMALL_BYTES, MAX_PACKING_RATIO * path.stat().st_size)):
        raise InputError(
            f"{path}: is too large: it would unpack to {size >> 20:,} MiB, and the limit is "
            f"{MAX_UNPACKED_BYTES >> 30} GiB or {MAX_PACKING_RATIO} times the file's size"
        )


def _open(archive: zipfile.ZipFile, name: str) -> StoredArray:
    member = archive.getinfo(f"{name}.npy")
    return StoredArray.open(archive.open(member), member.file_size, name)


def _check_sum(array: StoredArray) -> None:
    """The checksum comes last, and no damaged frame may be handed on before it."""
    if array.shape[0] > BLOCK_FRAMES:
        start = array.stream.tell()
        while array.stream.read(1 << 20):
            pass
        array.stream.seek(start)


def _check_layout(path: Path, time_s: StoredArray, joints: StoredArray, positions: StoredArray) -> None:
    if joints.dtype.kind not in "US" or len(joints.shape) != 1 or joints.dtype.itemsize > 1024:
        raise InputError(f"{path}: joints must be a list of names")
    for name, array in (("time_s", time_s), ("positions", positions)):
        if array.dtype.kind not in "fiu":
            raise InputError(f"{path}: {name} must hold real numbers, not {array.dtype.name}")
    if len(time_s.shape) != 1 or positions.shape != (*time_s.shape, *joints.shape, 3):
        raise InputError(
            f"{path}: the shapes do not agree: time_s is {time_s.shape}, joints {joints.shape} and "
            f"positions {positions.shape}, but they must be (T,), (J,) and (T, J, 3)"
        )
    if time_s.shape[0] > MAX_FRAMES or joints.shape[0] > MAX_JOINTS:
        raise InputError(f"{path}: is too large: the limit is {MAX_FRAMES:,} frames and {MAX_JOINTS} joints")


def _core_joints(path: Path, joints: StoredArray) -> list[int]:
    # Decoded here, since NumPy would make broken strings of damaged bytes.
    encoding = {"<U": "utf-32-le", ">U": "utf-32-be"}.get(joints.dtype.str[:2], "utf-8")
    encoded = (joints.stream.read(joints.dtype.itemsize) for _ in range(joints.shape[0]))
    names = [plain_name(name.decode(encoding).rstrip("\0")) for name in encoded]
    if missing := [joint for joint in JOINTS if joint not in names]:
        raise InputError(f"{path}: missing joints: {', '.join(missing)}")
    wanted = (*JOINTS, OBJECT) if OBJECT in names else JOINTS
    if twice := [joint for joint in wanted if names.count(joint) > 1]:
        raise InputError(f"{path}: joints listed twice: {', '.join(twice)}")
    return [names.index(joint) for joint in wanted]


def _from_rows(positions: StoredArray, core: list[int]) -> Iterator[Array]:
    frames, joints, _ = positions.shape
    _check_sum(positions)
    for first in range(0, frames, BLOCK_FRAMES):
        yield positions.take(min(BLOCK_FRAMES, frames - first) * joints * 3).reshape(-1, joints, 3)[:, core]


def _from_columns(positions: StoredArray, core: list[int]) -> Iterator[Array]:
    """Fortran order stores one coordinate after another, so blocks are gathered from an unpacked copy."""
    frames, joints, _ = positions.shape
    size = positions.dtype.itemsize
    with tempfile.SpooledTemporaryFile(_SMALL_BYTES) as copy:
        shutil.copyfileobj(positions.stream, copy)
        for first in range(0, frames, BLOCK_FRAMES):
            count, pieces = min(BLOCK_FRAMES, frames - first), []
            for column in (axis * joints + joint for joint in core for axis in range(3)):
                copy.seek((column * frames + first) * size)
                pieces.append(copy.read(count * size))
            yield np.frombuffer(b"".join(pieces), positions.dtype).reshape(-1, 3, count).transpose(2, 0, 1)
