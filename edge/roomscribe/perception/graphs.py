"""Keeps a bundle's networks mere data.

onnxruntime would also take weights from any file that a graph names, run an engine compiled into it, and
loop without end. So a graph may hold only standard operators and its own tensors. The `onnx` package could
say so too, but is too heavy for the appliance, and would copy the weights.
"""

from __future__ import annotations

from collections.abc import Iterator

from roomscribe.errors import InputError

# By message of onnx.proto: the fields that may be there, and those of them that are messages to look into.
_FIELDS = {
    "model": ({1, 2, 3, 4, 5, 6, 8, 14}, {7: "graph"}),
    "graph": ({2, 10, 11, 12, 13, 16}, {1: "node", 5: "tensor"}),
    "node": ({1, 2, 3, 4, 6, 9}, {5: "attribute"}),
    "attribute": ({1, 2, 3, 4, 7, 8, 9, 13, 20}, {5: "tensor"}),
    "tensor": ({1, 2, 4, 5, 7, 8, 9, 10, 11, 12, 16}, {}),
}
_DEFAULTS = {("node", 7), ("tensor", 14)}  # the operator's domain and the data's location, if left empty
_REFUSALS = {
    "node": "an operator that is not standard ONNX",
    "attribute": "a loop, a branch or a sparse tensor",
    "tensor": "weights that are kept in another file",
}
_VARINT, _SIZED, _FIXED_BYTES = 0, 2, {1: 8, 5: 4}  # protobuf's wire types


def expect_plain_graph(graph: bytes) -> None:
    """Raises InputError."""
    try:
        _check("model", memoryview(graph))
    except (IndexError, KeyError):
        raise InputError("it is damaged, or not ONNX") from None


def _check(kind: str, message: memoryview) -> None:
    plain, nested = _FIELDS[kind]
    for number, value in _fields(message):
        if number in nested and isinstance(value, memoryview):
            _check(nested[number], value)
        elif number not in plain and (value or (kind, number) not in _DEFAULTS):
            raise InputError(f"it has {_REFUSALS.get(kind, 'a part that plain networks do not have')}")


def _fields(message: memoryview) -> Iterator[tuple[int, int | memoryview]]:
    at = 0
    while at < len(message):
        tag, at = _varint(message, at)
        number, wire_type = divmod(tag, 8)
        if wire_type in (_VARINT, _SIZED):
            value, at = _varint(message, at)
        else:
            value = _FIXED_BYTES[wire_type]
        if wire_type == _VARINT:
            yield number, value
        else:
            yield number, message[at : at + value]
            at += value


def _varint(message: memoryview, start: int) -> tuple[int, int]:
    """The number, and where it ends. Seven bits a byte, the lowest first; the eighth says more follow."""
    value = 0
    for index in range(10):
        value |= (message[start + index] & 127) << 7 * index
        if message[start + index] < 128:
            return value, start + index + 1
    raise IndexError
