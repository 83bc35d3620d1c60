"""The small JSON files that describe a camera."""

from __future__ import annotations

from typing import TypeVar

from pydantic import BaseModel, ValidationError

from roomscribe.errors import InputError

MAX_JSON_BYTES = 1 << 20

Model = TypeVar("Model", bound=BaseModel)


def parse_json(data: bytes, model: type[Model], origin: str) -> Model:
    """Raises InputError that names `origin` and the first fault."""
    if len(data) > MAX_JSON_BYTES:
        raise InputError(f"{origin}: is larger than {MAX_JSON_BYTES >> 20} MiB")
    try:
        return model.model_validate_json(data.decode("utf-8-sig").rstrip("\0"))  # the Kinect ends it with NUL
    except UnicodeDecodeError:
        raise InputError(f"{origin}: is not UTF-8 text; save it as UTF-8") from None
    except ValidationError as error:
        problem = error.errors()[0]
        key = ".".join(map(str, problem["loc"]))
        cause = f"{key} is missing" if problem["type"] == "missing" else f"{key}: {problem['msg']}"
        raise InputError(f"{origin}: {cause.removeprefix(': ')}") from None
