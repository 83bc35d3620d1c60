"""A Kinect's factory calibration, scaled and cropped to the modes in use. Metres and pixels."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from roomscribe.captures import Pinhole
from roomscribe.errors import InputError
from roomscribe.frames import Array
from roomscribe.sources.json_files import parse_json

Size = tuple[int, int]  # columns, rows

# By image size: the whole sensor's width after binning, and the columns and rows cut off before the image.
_DEPTH_MODES = {
    (320, 288): (512, 96, 90),
    (640, 576): (1024, 192, 180),
    (512, 512): (512, 0, 0),
    (1024, 1024): (1024, 0, 0),
}
_COLOUR_MODES = ((1280, 720), (1920, 1080), (2560, 1440), (2048, 1536), (3840, 2160), (4096, 3072))
_RATIONAL_6KT = "CALIBRATION_LensDistortionModelRational6KT"


@dataclass(frozen=True)
class Lens:
    """A camera with its distortion. Pixel (0, 0) is the middle of the top left one."""

    size: Size
    pinhole: Pinhole
    distortion: tuple[float, ...]  # k1 to k6, the centre of distortion's x and y, p2, p1
    cross_weight: float  # of the tangential x y term: 2 in Brown and Conrady's model, 1 in Rational6KT

    def project(self, x: Array, y: Array) -> tuple[Array, Array]:
        """The column and row at which the rays (x, y, 1) are seen."""
        k1, k2, k3, k4, k5, k6, centre_x, centre_y, p2, p1 = self.distortion
        x, y = x - centre_x, y - centre_y
        r2, cross = x * x + y * y, self.cross_weight * x * y
        radial = (1 + r2 * (k1 + r2 * (k2 + r2 * k3))) / (1 + r2 * (k4 + r2 * (k5 + r2 * k6)))
        bent_x = x * radial + p2 * (r2 + 2 * x * x) + p1 * cross + centre_x
        bent_y = y * radial + p1 * (r2 + 2 * y * y) + p2 * cross + centre_y
        return bent_x * self.pinhole.fx + self.pinhole.cx, bent_y * self.pinhole.fy + self.pinhole.cy


@dataclass(frozen=True)
class Calibration:
    depth: Lens
    colour: Lens | None
    depth_to_colour: Array  # (3, 4) [R | t]
    depth_to_accelerometer: Array  # (3, 3)


class _Json(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)


class _Rt(_Json):
    Rotation: Annotated[list[Annotated[float, Field(gt=-1.01, lt=1.01)]], Field(min_length=9, max_length=9)]
    Translation: Annotated[list[Annotated[float, Field(gt=-1, lt=1)]], Field(min_length=3, max_length=3)]


class _Intrinsics(_Json):
    ModelType: Literal[
        "CALIBRATION_LensDistortionModelBrownConrady", "CALIBRATION_LensDistortionModelRational6KT"
    ]
    # cx, cy, fx and fy as shares of the sensor, then the distortion
    ModelParameters: Annotated[list[Annotated[float, Field(gt=-1e6, lt=1e6)]], Field(min_length=14)]


class _Camera(_Json):
    Purpose: str
    Intrinsics: _Intrinsics
    Rt: _Rt
    SensorWidth: int = Field(ge=100, le=10_000)
    SensorHeight: int = Field(ge=100, le=10_000)


class _InertialSensor(_Json):
    SensorType: str
    Rt: _Rt


class _Information(_Json):
    Cameras: list[_Camera]
    InertialSensors: list[_InertialSensor]


class _File(_Json):
    CalibrationInformation: _Information


def read_calibration(data: bytes, origin: str, depth_size: Size, colour_size: Size | None) -> Calibration:
    """From the device's JSON. Raises InputError that names `origin`."""
    for kind, size, modes in (("depth", depth_size, _DEPTH_MODES), ("colour", colour_size, _COLOUR_MODES)):
        if size and size not in modes:
            raise InputError(f"{origin}: an Azure Kinect has no {kind} mode of {size[0]}x{size[1]} pixels")
    given = parse_json(data, _File, origin).CalibrationInformation
    cameras = {camera.Purpose: camera for camera in given.Cameras}
    sensors = {sensor.SensorType: sensor.Rt for sensor in given.InertialSensors}
    try:
        depth = cameras["CALIBRATION_CameraPurposeDepth"]
        colour = cameras["CALIBRATION_CameraPurposePhotoVideo"]
        accelerometer = sensors["CALIBRATION_InertialSensorType_Accelerometer"]
        return Calibration(
            _lens(depth, depth_size, *_DEPTH_MODES[depth_size]),
            _colour_lens(colour, colour_size) if colour_size else None,
            np.column_stack([_rotation(colour.Rt), colour.Rt.Translation]),
            _rotation(accelerometer),
        )
    except KeyError as error:
        raise InputError(f"{origin}: has no entry for {error.args[0]}") from None
    except ValueError as error:
        raise InputError(f"{origin}: {error}") from None


def _rotation(given: _Rt) -> Array:
    rotation = np.reshape(given.Rotation, (3, 3))
    if not np.allclose(rotation @ rotation.T, np.eye(3), atol=1e-3):
        raise ValueError("holds a Rotation that is not one")
    return rotation


def _colour_lens(camera: _Camera, size: Size) -> Lens:
    """Every mode spans the sensor's width and shares its middle. Early units were calibrated at 16:9."""
    columns, rows = size
    return _lens(camera, size, columns, 0, (columns * camera.SensorHeight / camera.SensorWidth - rows) / 2)


def _lens(camera: _Camera, size: Size, width: int, left: float, top: float) -> Lens:
    cx, cy, fx, fy, *distortion = camera.Intrinsics.ModelParameters[:14]
    if not all(0.2 < share < 1.0 for share in (cx, cy, fx, fy)):
        raise ValueError("its ModelParameters do not begin with cx, cy, fx and fy as shares of the sensor")
    height = width * camera.SensorHeight / camera.SensorWidth
    pinhole = Pinhole(fx * width, fy * height, cx * width - left - 0.5, cy * height - top - 0.5)
    return Lens(
        size, pinhole, tuple(distortion), 1.0 if camera.Intrinsics.ModelType == _RATIONAL_6KT else 2.0
    )
