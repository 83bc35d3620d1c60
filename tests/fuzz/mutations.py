"""Ways to spoil a file. Each takes the bytes and a seeded generator, and gives other bytes.

Checksums would stop nearly every change at the door, so some of these mend them and let it through.
"""

import hashlib
import io
import json
import re
import zipfile
import zlib

import numpy as np

NUMBERS = ["0", "-0", "-1", "1", "2", "0.5", "255", "65536", str(2**31), str(2**63), "9" * 5000]
NUMBERS += ["1e-9", "1e-320", "1e9", "1e11", "3e38", "1e308", "-1e308", "1e999", "nan", "inf", "-inf"]
TOKENS = [*"\"',;\t|\n\r\0{}[]:#=\\/.%$ \ufeff\u2028é²İ", "\r\n", "\\ud800", "```", "../"]
VALUES = [None, True, "", "x" * 300, "a\0b", "\x1b[2J", "\ud800", "$x", "{x}", [], [[]], {}]
VALUES += [-1, 0, 1, 0.5, 10**6, 10**30, 10**400, 1e308, float("nan"), float("inf")]
VALUES += ["0001-01-01T00:00:00+23:00", "9999-12-31T23:59:59Z"]


def binary(data, random):
    """Sizes stand in headers, so half of the changes fall near either end."""
    near = min(int(random.expovariate(1 / 300)), len(data))
    at = random.choice([near, near, len(data) - near, *[random.randint(0, len(data))] * 3])
    size = random.choice([1, 1, 2, 4, 8, 64])
    head, piece, tail = data[:at], data[at : at + size], data[at + size :]
    changes = [random.randbytes(size), b"\xff" * size, b"\0" * size, b"\x7f" * size, b"", piece * 50]
    changes += [bytes(byte ^ 1 << random.randrange(8) for byte in piece)] * 3
    return head if random.random() < 0.08 else head + random.choice(changes) + tail


def text(data, random):
    way = random.choice(["number", "number", "word", "token", "line", "line", "binary"])
    pattern = {"number": rb"-?\d[\d.e-]*", "word": rb"[A-Za-z_]+", "token": rb"\b", "line": rb".*\n"}.get(way)
    if not (found := pattern and list(re.finditer(pattern, data))):
        return binary(data, random)
    old, other = random.choice(found), random.choice(found)[0]
    new = {
        "number": [random.choice(NUMBERS).encode()],
        "word": [b"", other, other, old[0].upper(), old[0] * 100],
        "token": [random.choice(TOKENS).encode()],
        "line": [b"", other, old[0] * 2, old[0] * 100, other + old[0]],
    }[way]
    if old[0] and random.random() < 0.15:
        return data.replace(old[0], random.choice(new), 40)
    return data[: old.start()] + random.choice(new) + data[old.end() :]


def json_text(data, random):
    """Mostly JSON that is still well formed, with one value changed or gone."""
    try:
        root = [json.loads(data)]
    except (ValueError, RecursionError):
        return text(data, random)
    if random.random() < 0.25:
        return text(data, random)
    parent, key = root, 0
    while isinstance(parent[key], dict | list) and parent[key] and random.random() < 0.93:
        parent = parent[key]
        key = random.choice(list(parent) if isinstance(parent, dict) else range(len(parent)))
    if parent is not root and random.random() < 0.2:
        del parent[key]
    else:
        parent[key] = random.choice(VALUES)
    return json.dumps(root[0]).encode()


def array(data, random):
    """Mostly a well-formed .npy file of another shape or type, or with other values."""
    if random.random() < 0.25 or not (values := _loaded(data)).size:
        return text(data[:128], random) + data[128:]
    way = random.randrange(6)
    if way == 0:
        axis = random.randrange(values.ndim)
        size = values.shape[axis]
        values = values.take(np.arange(random.choice([0, 1, size - 1, size + 1])) % size, axis)
    elif way == 1:
        values = random.choice([values.T, values.ravel(), values[None], values[::-1], values.flat[0]])
    elif way == 2 and values.dtype.kind != "U":
        with np.errstate(all="ignore"):
            values = values.astype(random.choice(["f2", ">f8", "g", "i1", "u8", "?", "c8", "S3"]), "F")
    elif values.dtype.kind in "fiu":
        values = values.astype(float) if values.dtype.kind == "f" else values
        start = random.randrange(values.size)
        stop = start + random.choice([1, 3, values.size])
        fill = float(random.choice(NUMBERS)) if values.dtype.kind == "f" else random.choice([0, 1, 127])
        values.flat[start:stop] = fill
    return npy(values)


def archive(data, random):
    """A zip file with one member spoilt. A manifest's hashes are mended, if it is not that member."""
    if random.random() < 0.25 or not (members := unzipped(data)):
        return binary(data, random)
    name = random.choice(list(members))
    members[name] = (array if name.endswith(".npy") else json_text)(members[name], random)
    if random.random() < 0.05:
        del members[name]
    return zipped(members if name == "manifest.json" else rehashed(members), zipfile.ZIP_STORED)


def picture(data, random):
    """A JPEG, or a PNG whose chunks keep sound checksums."""
    data, start = bytearray(binary(data, random)), 8
    while data.startswith(b"\x89PNG") and start + 12 <= len(data):
        end = start + 8 + int.from_bytes(data[start : start + 4], "big")
        if end + 4 <= len(data):
            data[end : end + 4] = zlib.crc32(data[start + 4 : end]).to_bytes(4, "big")
        start = end + 4
    return bytes(data)


def npy(values):
    np.save(file := io.BytesIO(), values)
    return file.getvalue()


def zipped(members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as packed:
        for name, content in members.items():
            packed.writestr(zipfile.ZipInfo(name), content, method)
    return file.getvalue()


def unzipped(data):
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as packed:
            return {name: packed.read(name) for name in packed.namelist()}
    except Exception:  # it has been spoilt before
        return {}


def rehashed(members):
    if "manifest.json" not in members:
        return members
    hashes = {
        name: hashlib.sha256(part).hexdigest() for name, part in members.items() if name != "manifest.json"
    }
    return members | {"manifest.json": json.dumps({"format": 1, "name": "fuzzed", "sha256": hashes}).encode()}


def _loaded(data):
    try:
        return np.atleast_1d(np.load(io.BytesIO(data)))
    except Exception:  # as above
        return np.empty(0)
