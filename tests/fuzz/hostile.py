"""Files past each limit, and others that mutation seldom makes. docs/limits.md names these cases."""

import io
import json
import os
import struct
import zipfile
import zlib
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from roomscribe.frames import JOINTS
from tests.datasets import formats
from tests.fuzz.mutations import npy, rehashed, unzipped, zipped
from tests.sources.recordings import fidgeting

MIB, GIB = 1 << 20, 1 << 30
WEEK = 7 * 86400 * 30  # frames
CLIP = fidgeting()
NESTED = b"[" * 100_000


class Case(NamedTuple):
    target: str
    files: Callable[[dict], dict]  # from the target's sound files
    cause: str = ""  # that the refusal must name; "" if the case must be read


def changed(name, change):
    return lambda files: files | {name: change(files[name])}


def swapped(name, old, new):
    return changed(name, lambda data: data.replace(old, new, 1))


def grown(name, size):
    """The sound file, then a hole that takes no room on disk."""
    return changed(name, lambda data: lambda path: (path.write_bytes(data), os.truncate(path, size)))


def members(name, changes, method=zipfile.ZIP_DEFLATED):
    return changed(name, lambda data: zipped(rehashed(unzipped(data) | changes()), method))


def arrays(**changes):
    return members("a.npz", lambda: {f"{name}.npy": npy(values) for name, values in changes.items()})


def table(name, values):
    return members("a.bundle", lambda: {f"motion/{name}.npy": npy(values)}, zipfile.ZIP_STORED)


def header(shape, kind="<f4"):
    np.lib.format.write_array_header_1_0(
        file := io.BytesIO(), {"descr": kind, "fortran_order": False, "shape": shape}
    )
    return file.getvalue()


def declaring(frames, joints, kind, file_bytes):
    """An .npz whose index and headers agree on a size, and that is large enough to hold it if packed."""

    def write(path):
        names = np.array([*JOINTS, *map(str, range(joints - len(JOINTS)))])
        with path.open("wb") as file:
            file.write(b"PK")
            file.seek(file_bytes)
            with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
                archive.writestr("joints.npy", npy(names))
                for name, shape in {"time_s.npy": (frames,), "positions.npy": (frames, joints, 3)}.items():
                    archive.writestr(name, header(shape, kind) + bytes(9999))
                    archive.getinfo(name).file_size = 128 + int(np.prod(shape)) * np.dtype(kind).itemsize

    return lambda _: {"a.npz": write}


def bomb(name, start, declared=None):
    """A zip file with a member of `start` and then 1 GiB of zeros, which takes 1 MiB."""

    def make(data):
        packer = zlib.compressobj(wbits=-15)
        first, zeros = (
            packer.compress(part) + packer.flush(zlib.Z_FULL_FLUSH) for part in (start, bytes(MIB))
        )
        with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
            for member, content in (unzipped(data) | {name: first + zeros * 1024 + packer.flush()}).items():
                archive.writestr(member, content)
            entry = archive.getinfo(name)
            entry.compress_type, entry.file_size = zipfile.ZIP_DEFLATED, declared or len(start) + GIB
        return file.getvalue()

    return make


def padded(make):
    """Large enough for the ratio of packing to pass."""
    return lambda data: make(zipped(unzipped(data) | {"padding": bytes(3 * MIB)}, zipfile.ZIP_STORED))


def huge_png(data):
    chunk = b"IHDR" + struct.pack(">II", 30_000, 30_000) + data[24:29]
    return data[:12] + chunk + zlib.crc32(chunk).to_bytes(4, "big") + data[33:]


def huge_jpeg(data):
    at = data.index(b"\xff\xc0\0\x11") + 5
    return data[:at] + struct.pack(">HH", 30_000, 30_000) + data[at + 4 :]


def all_changed(stream, change):
    return lambda files: files | {name: change(data) for name, data in files.items() if stream in name}


def with_wide_depth(mkv):
    """The track's width stands in a Matroska element, and again in its codec's header."""
    element = b"\xb0" + struct.pack(">Q", 1 << 56 | 8)
    mkv = mkv.replace(element + struct.pack(">Q", 320), element + struct.pack(">Q", 60_000))
    return mkv.replace(struct.pack("<ii", 320, 288), struct.pack("<ii", 60_000, 288))


def bvh_with(joints):
    return swapped("a.bvh", b"JOINT", joints + b"JOINT")


def asf_with_chain(length):
    bones = "".join(
        f"begin\nname b{n}\ndirection 0 1 0\nlength 0\naxis 0 0 0 XYZ\nend\n" for n in range(length)
    )
    links = "".join(f"b{n} b{n + 1}\n" for n in range(length - 1))
    text = formats.asf().replace(":hierarchy\nbegin\n", f"{bones}:hierarchy\nbegin\n{links}root b0\n")
    return text.replace("root lowerneck", f"b{length - 1} lowerneck").encode()


def with_gap(gap_s):
    return arrays(time_s=CLIP.time_s + gap_s * (np.arange(len(CLIP)) >= 20), positions=CLIP.positions)


def setting(folder, **changes):
    def change(data):
        parts = unzipped(data)
        name = f"{folder}/settings.json"
        return zipped(rehashed(parts | {name: json.dumps(json.loads(parts[name]) | changes).encode()}), 0)

    return changed("a.bundle", change)


CASES = {
    "endless-line": Case("csv", changed("a.csv", lambda _: b"1," * MIB), "line of more than 65,536"),
    "endless-quote": Case("csv", changed("a.csv", lambda data: data + b'"' + b"1\n" * MIB), "double quote"),
    "zeros": Case("csv", grown("a.csv", 8 * GIB), "zero byte"),
    "many-columns": Case("csv", changed("a.csv", lambda data: (b"x," * 4097 + b"\n") * 60), "4,096 columns"),
    "long-title": Case("csv", changed("a.csv", lambda data: b"title\n" * 51 + data), "no header"),
    "many-frames": Case("npz", declaring(20_000_001, 14, "<f4", 8 * MIB), "20,000,000 frames"),
    # Its size passes, and the reader goes on to find that the values are missing.
    "a-week": Case("npz", declaring(WEEK, 32, "<f8", 32 * MIB), "truncated or damaged"),
    "many-joints": Case("npz", declaring(5000, 257, "<f4", MIB), "256 joints"),
    "large-npz": Case("npz", declaring(WEEK, 64, "<f8", 64 * MIB), "16 GiB"),
    "npz-bomb": Case("npz", changed("a.npz", bomb("positions.npy", header((GIB // 4,)))), "500 times"),
    "huge-shape": Case("npz", members("a.npz", lambda: {"time_s.npy": header((10**18,))}), "declares"),
    "long-header": Case(
        "npz", changed("a.npz", padded(bomb("time_s.npy", b"\x93NUMPY\2\0\0\0\0\x40"))), "damaged"
    ),
    "long-index": Case(
        "npz", members("a.npz", lambda: {f"{n:0500}": b"" for n in range(2000)}), "list of members"
    ),
    "bzip2": Case("npz", members("a.npz", dict, zipfile.ZIP_BZIP2), "deflate"),
    "high-rate": Case("npz", arrays(time_s=CLIP.time_s / 100, positions=CLIP.positions), "above 1000"),
    "huge-time": Case("npz", with_gap(2e11), "cannot be seconds"),
    "huge-gap": Case("npz", with_gap(9e10)),
    "nan-time": Case("npz", with_gap(np.nan), "not finite"),
    "inf-joints": Case(
        "npz", arrays(time_s=CLIP.time_s, positions=CLIP.positions * np.inf), "no frame shows"
    ),
    "huge-depth": Case("frames", all_changed("depth/", huge_png), "4096x3072"),
    "huge-colour": Case("frames", all_changed("color/", huge_jpeg), "4096x3072"),
    "huge-infrared": Case("frames", all_changed("ir/", huge_png), "4096x3072"),
    "large-image": Case(
        "frames", lambda f: grown("color/0001.jpg", GIB)(grown("color/0000.jpg", GIB)(f)), "64 MiB"
    ),
    "large-json": Case("frames", grown("camera.json", GIB), "1 MiB"),
    "nested-json": Case("frames", changed("camera.json", lambda _: NESTED), "recursion limit"),
    "huge-mkv-picture": Case("mkv", changed("a.mkv", huge_jpeg)),  # it is skipped
    "huge-mkv-track": Case("mkv", changed("a.mkv", with_wide_depth), "no depth mode"),
    "huge-sensor": Case("calibration", swapped("calibration.json", b"3072", b"9" * 400), "SensorHeight"),
    "bundle-bomb": Case("bundle", changed("a.bundle", bomb("MODEL_CARD.md", b"")), "256 MiB"),
    "lying-bomb": Case("bundle", changed("a.bundle", bomb("MODEL_CARD.md", b"", declared=9)), "damaged"),
    "many-members": Case(
        "bundle", members("a.bundle", lambda: dict.fromkeys(map(str, range(1000)), b""), 0), "1000 files"
    ),
    "large-member": Case("bundle", changed("a.bundle", bomb("manifest.json", b"", 17 * MIB)), "16 MiB"),
    "nested-member": Case(
        "bundle", members("a.bundle", lambda: {"motion/settings.json": NESTED}, 0), "recursion"
    ),
    "huge-table": Case(
        "bundle", members("a.bundle", lambda: {"motion/space/radii.npy": header((10**12,))}, 0), "declares"
    ),
    "wrong-shape": Case("bundle", table("space/radii", np.ones(3)), "space.radii has the shape (3,)"),
    "nan-table": Case("bundle", table("classifier/biases", np.full(30, np.nan)), "must hold numbers"),
    "deep-network": Case(
        "bundle", table("segmenter/network/layers", np.zeros((13, 288, 96), "f2")), "limit is 12"
    ),
    "long-lookahead": Case("bundle", setting("motion/segmenter", lookahead=10**9), "from 0 to 100"),
    "large-settings": Case("settings", grown("unit.toml", GIB), "1 MiB"),
    "large-password": Case("settings", grown("password", GIB), "1 MiB"),
    "nested-settings": Case("settings", changed("unit.toml", lambda _: b"a = " + NESTED), "not valid TOML"),
    "dotted-settings": Case(
        "settings", changed("unit.toml", lambda _: b"a." * 400_000 + b"a = 1"), "not valid TOML"
    ),
    "long-unit": Case("settings", swapped("unit.toml", b"room-12", b"r" * 65), "64 characters"),
    "large-labels": Case("labels", grown("labels.csv", GIB), "64 MiB"),
    "many-labels": Case(
        "labels", changed("labels.csv", lambda _: b"motion\n" + b"a\n" * 500_000), "500,000 lines"
    ),
    "wide-labels": Case(
        "labels", changed("labels.csv", lambda _: b"motion" + b"," * 60_000 + b"x\n" + b"a\n" * 2000)
    ),
    "large-events": Case("corrections", grown("events.jsonl", 65 * MIB), "64 MiB"),
    "nested-event": Case(
        "corrections", changed("events.jsonl", lambda _: b'{"a":' + NESTED[:9999]), "recursion limit"
    ),
    "large-bvh": Case("bvh", grown("a.bvh", GIB), "512 MiB"),
    "bvh-frames": Case("bvh", swapped("a.bvh", b"Frames: 4", b"Frames: 999999999999"), "truncated"),
    "bvh-joints": Case("bvh", bvh_with(b"JOINT a\n{\nOFFSET 0 0 0\n}\n" * 1000), "1000 joints"),
    "bvh-depth": Case("bvh", bvh_with(b"JOINT a\n{\n" * 64), "64 in a chain"),
    "large-asf": Case("amc", grown("13.asf", 2 * MIB), "1 MiB"),
    "asf-depth": Case("amc", changed("13.asf", lambda _: asf_with_chain(65)), "chain of more than 64"),
    "many-bodies": Case(
        "azure-kinect",
        lambda _: {"a.csv": formats.azure_kinect(range(1001))[:1_100_000].rpartition("\n")[0].encode()},
        "1000 bodies",
    ),
    "nested-command": Case("command", changed("a.json", lambda _: NESTED[:4000])),
    "endless-header": Case("http", lambda _: {"get": b"GET / HTTP/1.1\r\nA: " + b"a" * 20_000}, "400"),
    "nested-state": Case("fleet", changed("state.json", lambda _: b'{"room":"empty","a":' + NESTED)),
    "nested-alert": Case("watch", changed("a.json", lambda data: data[:-1] + b',"a":' + NESTED)),
    "nested-privacy": Case("state", changed("privacy.json", lambda _: NESTED)),
}
