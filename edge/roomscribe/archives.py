"""Zip files of NumPy arrays, as recordings and bundles are. No size that they declare is trusted."""

from __future__ import annotations

import io
import math
import tokenize
import zipfile
import zlib
from dataclasses import dataclass
from typing import IO, Any, cast

import numpy as np
from numpy.lib import format as npy

from roomscribe.frames import Array

MAX_INDEX_BYTES = 1 << 20  # of a zip file's list of members, which takes ten times as much in memory
MAX_HEADER_BYTES = 10_000  # of an array; NumPy's own limit, which it tests only after reading it all

# What zipfile and NumPy's header parser raise for bad bytes; RuntimeError is for encryption and nesting.
DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    OverflowError,
    RuntimeError,
    SyntaxError,
    TypeError,
    ValueError,
    tokenize.TokenError,
)


class _Rationed:
    """A file that refuses a long read, until it is told otherwise. zipfile reads its index in one."""

    def __init__(self, file: IO[bytes]) -> None:
        self.max_bytes: float = MAX_INDEX_BYTES
        self._file, self.seek, self.tell, self.seekable = file, file.seek, file.tell, file.seekable

    def read(self, size: int = -1) -> bytes:
        if size > self.max_bytes:
            raise ValueError(f"its list of members takes more than {MAX_INDEX_BYTES >> 20} MiB")
        return self._file.read(size)


def open_archive(file: IO[bytes]) -> zipfile.ZipFile:
    """Raises DAMAGE. Read members by a stated size: without one, zipfile unpacks up to 1 GiB of any."""
    rationed = _Rationed(file)
    archive = zipfile.ZipFile(cast("IO[bytes]", rationed))
    rationed.max_bytes = math.inf
    # The other methods unpack all that they are given, whatever is asked for.
    if any(
        member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for member in archive.filelist
    ):
        raise ValueError("it is packed by another method than deflate")
    return archive


@dataclass(frozen=True)
class StoredArray:
    """A .npy file, with its stream at the next value."""

    stream: IO[bytes]
    shape: tuple[int, ...]
    fortran_order: bool
    dtype: np.dtype[Any]

    @staticmethod
    def open(stream: IO[bytes], size: int, name: str) -> StoredArray:
        """Raises DAMAGE, also unless the header and its values make up `size` bytes."""
        is_first_version = npy.read_magic(stream) == (1, 0)
        length = stream.read(2 if is_first_version else 4)
        header = io.BytesIO(length + stream.read(min(int.from_bytes(length, "little"), MAX_HEADER_BYTES)))
        read_header = npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
        shape, fortran_order, dtype = read_header(header)
        if dtype.hasobject:
            raise ValueError(f"{name} is pickled, which is unsafe to load; save it without dtype=object")
        if min(shape, default=0) < 0 or stream.tell() + math.prod(shape) * dtype.itemsize != size:
            raise ValueError(f"{name} does not hold the {shape} values that it declares")
        return StoredArray(stream, shape, fortran_order, dtype)

    def take(self, count: int) -> Array:
        return np.frombuffer(self.stream.read(count * self.dtype.itemsize), self.dtype, count)

    def whole(self) -> Array:
        values = self.take(math.prod(self.shape)).copy()  # which can be written to
        return values.reshape(self.shape, order="F" if self.fortran_order else "C")
