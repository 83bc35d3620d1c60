"""Recordings as .npz: `time_s` (T), `joints` (J) and `positions` (T, J, 3), read a block at a time."""

from __future__ import annotations

import math
import shutil
import tempfile
import tokenize
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, BinaryIO

import numpy as np
from numpy.lib import format as npy

from roomscribe.errors import InputError
from roomscribe.frames import JOINTS, OBJECT, Array, Skeletons
from roomscribe.sources.skeleton_checks import BLOCK_FRAMES, MAX_FRAMES, RawBlock, stored
from roomscribe.sources.tables import plain_name
from roomscribe.system.files import reading

MAX_JOINTS = 256
MAX_UNPACKED_BYTES = 4 << 30
MAX_PACKING_RATIO = 500  # real recordings pack 2 to 1, an empty room 200 to 1, a zip bomb 1000 to 1
_SMALL_BYTES = 4 << 20  # held in memory, however well it packs

_ARRAYS = ("time_s", "joints", "positions")
# What zipfile and NumPy's header parser raise for bad bytes; RuntimeError is for encryption.
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    ValueError,
    RuntimeError,
    SyntaxError,
    tokenize.TokenError,
)


@dataclass(frozen=True)
class _Stored:
    """An array in the archive, with its stream at the first value."""

    stream: IO[bytes]
    shape: tuple[int, ...]
    fortran_order: bool
    dtype: np.dtype[Any]

    def take(self, count: int) -> Array:
        return np.frombuffer(self.stream.read(count * self.dtype.itemsize), self.dtype, count)


def read(path: Path) -> Iterator[RawBlock]:
    with reading(path) as file:
        if file.read(2) != b"PK":
            raise InputError(f"{path}: is not a NumPy .npz file")
        try:
            with zipfile.ZipFile(file) as archive:
                _check_archive(path, archive)
                time_s, joints, positions = (_open(path, archive, name) for name in _ARRAYS)
                _check_layout(path, time_s, joints, positions)
                core = _core_joints(path, joints)
                for block in (_from_columns if positions.fortran_order else _from_rows)(positions, core):
                    yield RawBlock(time_s.take(len(block)), block)
        except _DAMAGE as error:
            raise InputError(f"{path}: is truncated or damaged ({error})") from error


def write(file: BinaryIO, skeletons: Skeletons) -> None:
    joints, positions = stored(skeletons)
    np.savez_compressed(file, time_s=skeletons.time_s, joints=np.array(joints), positions=positions)


def _check_archive(path: Path, archive: zipfile.ZipFile) -> None:
    if missing := [name for name in _ARRAYS if f"{name}.npy" not in archive.namelist()]:
        raise InputError(f"{path}: is not a skeleton recording: it has no array named {' or '.join(missing)}")
    members = [archive.getinfo(f"{name}.npy") for name in _ARRAYS]
    if any(member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for member in members):
        raise InputError(f"{path}: is damaged, or packed by a method that NumPy does not use")
    size = sum(member.file_size for member in members)
    if size > min(MAX_UNPACKED_BYTES, max(_SMALL_BYTES, MAX_PACKING_RATIO * path.stat().st_size)):
        raise InputError(
            f"{path}: is too large: it would unpack to {size >> 20:,} MiB, and the limit is "
            f"{MAX_UNPACKED_BYTES >> 30} GiB or {MAX_PACKING_RATIO} times the file's size"
        )


def _open(path: Path, archive: zipfile.ZipFile, name: str) -> _Stored:
    stream = archive.open(f"{name}.npy")
    read_header = npy.read_array_header_1_0 if npy.read_magic(stream) == (1, 0) else npy.read_array_header_2_0
    shape, fortran_order, dtype = read_header(stream)
    if dtype.hasobject:
        raise InputError(f"{path}: {name} is pickled, which is unsafe to load; save it without dtype=object")
    if stream.tell() + math.prod(shape) * dtype.itemsize != archive.getinfo(f"{name}.npy").file_size:
        raise ValueError(f"{name} does not hold the {shape} values that it declares")
    return _Stored(stream, shape, fortran_order, dtype)


def _check_layout(path: Path, time_s: _Stored, joints: _Stored, positions: _Stored) -> None:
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


def _core_joints(path: Path, joints: _Stored) -> list[int]:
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


def _from_rows(positions: _Stored, core: list[int]) -> Iterator[Array]:
    frames, joints, _ = positions.shape
    if frames > BLOCK_FRAMES:  # the checksum comes last, and no damaged frame may be handed on before it
        start = positions.stream.tell()
        while positions.stream.read(1 << 20):
            pass
        positions.stream.seek(start)
    for first in range(0, frames, BLOCK_FRAMES):
        yield positions.take(min(BLOCK_FRAMES, frames - first) * joints * 3).reshape(-1, joints, 3)[:, core]


def _from_columns(positions: _Stored, core: list[int]) -> Iterator[Array]:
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
