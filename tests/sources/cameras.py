"""A made-up Kinect in a made-up room, seen as a frame folder, a .mkv file, or live through the stand-in."""

import json
import os
import socket
import struct
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from roomscribe.privacy.consent import ConsentFile

STAND_IN = Path(__file__).with_name("stand_in")
HEIGHT_M, TILT_DEG, WALL_M = 2.0, 20.0, 4.5
COLOUR_SHIFT_M = (-0.032, -0.002, 0.004)


def _pitch(degrees):
    return cv2.Rodrigues(np.radians([degrees, 0.0, 0.0]))[0]


COLOUR_ROTATION = _pitch(-6)
TO_LEVEL = _pitch(-TILT_DEG)  # from the depth camera's axes to level ones, y down
UP = TO_LEVEL.T @ [0, -1, 0]
ACCELEROMETER_ROTATION = np.array([[0.0, 0, -1], [-1, 0, 0], [0, 1, 0]])
ACCELERATION = 9.81 * ACCELEROMETER_ROTATION @ UP


def calibration_json():
    def rt(rotation, shift=(0, 0, 0)):
        return {"Rotation": rotation.ravel().tolist(), "Translation": shift}

    def camera(purpose, width, height, fx, k1, placed):
        parameters = [0.5, 0.5, fx, fx * width / height, k1] + [0] * 9
        intrinsics = {
            "ModelType": "CALIBRATION_LensDistortionModelBrownConrady",
            "ModelParameters": parameters,
        }
        names = {"Purpose": f"CALIBRATION_CameraPurpose{purpose}", "Intrinsics": intrinsics}
        return names | {"Rt": placed, "SensorWidth": width, "SensorHeight": height}

    cameras = [
        camera("Depth", 1024, 1024, 0.5, -0.1, rt(np.eye(3))),
        camera("PhotoVideo", 4096, 3072, 0.5, 0.03, rt(COLOUR_ROTATION, COLOUR_SHIFT_M)),
    ]
    sensor = {"SensorType": "CALIBRATION_InertialSensorType_Accelerometer", "Rt": rt(ACCELEROMETER_ROTATION)}
    return json.dumps({"CalibrationInformation": {"Cameras": cameras, "InertialSensors": [sensor]}}).encode()


def rays(size, focal, centre, k1=0.0):
    """(H, W, 3) with z = 1. OpenCV takes the distortion out, so our own lens model plays no part."""
    grid = np.dstack(np.meshgrid(*map(np.arange, size))).astype(float)
    matrix = np.array([[focal, 0, centre[0]], [0, focal, centre[1]], [0, 0, 1]])
    xy = cv2.undistortPoints(grid.reshape(-1, 1, 2), matrix, np.array([k1, 0, 0, 0])).reshape(grid.shape)
    return np.dstack([xy, np.ones(size[::-1])])


def trace(directions, person_x=None, origin=(0, 0, 0)):
    """Depth in mm along rays in the depth camera's axes, and where they meet the person, an upright board."""
    level, start = directions @ TO_LEVEL.T, TO_LEVEL @ origin
    to_floor = (HEIGHT_M - start[1]) / np.maximum(level[..., 1], 1e-6)
    depth = np.minimum(to_floor, (WALL_M - start[2]) / level[..., 2])
    to_person = (2.5 - start[2]) / level[..., 2]
    x, y = (start[axis] + to_person * level[..., axis] for axis in (0, 1))
    hit = (abs(x - (99 if person_x is None else person_x)) < 0.22) & (y > HEIGHT_M - 1.7) & (y < HEIGHT_M)
    return np.rint(1000 * np.where(hit, to_person, depth)).astype(np.uint16), hit


@cache
def _kinect_rays():
    colour = rays((320, 180), 160, (159.5, 89.5), 0.03) @ COLOUR_ROTATION
    return rays((320, 288), 256, (159.5, 165.5), -0.1), colour


@cache
def raw_frame(person_x=None):
    """Binned depth, infrared and a 720p JPEG, as the device gives them. The person is red and bright."""
    depth_rays, colour_rays = _kinect_rays()
    depth, hit = trace(depth_rays, person_x)
    red = trace(colour_rays, person_x, -COLOUR_ROTATION.T @ COLOUR_SHIFT_M)[1]
    colour = cv2.resize(_paint(red), (1280, 720))
    return depth, np.where(hit, 2000, 250).astype(np.uint16), cv2.imencode(".jpg", colour)[1]


def _paint(person):
    grain = np.random.default_rng(0).integers(0, 30, (*person.shape, 3))
    return (np.where(person[..., None], (20, 20, 200), (120, 120, 120)) + grain).astype(np.uint8)


def write_frame_folder(folder, places=(None, -0.2, 0.0, 0.2), infrared=False, fps=10):
    """One 160x120 frame for each of the person's places."""
    directions = rays((160, 120), 130, (79.5, 59.5))
    for stream in ("color", "depth", "ir")[: 2 + infrared]:
        (folder / stream).mkdir(parents=True)
    for index, place in enumerate(places):
        depth, hit = trace(directions, place)
        cv2.imwrite(str(folder / f"color/{index:04}.jpg"), _paint(hit))
        cv2.imwrite(str(folder / f"depth/{index:04}.png"), depth)
        if infrared:
            cv2.imwrite(str(folder / f"ir/{index:04}.png"), np.where(hit, 2000, 250).astype(np.uint16))
    (folder / "camera.json").write_text(
        json.dumps({"fx": 130, "fy": 130, "cx": 79.5, "cy": 59.5, "fps": fps})
    )
    return folder


def _element(name, *parts):
    body = b"".join(part.to_bytes(8, "big") if isinstance(part, int) else part for part in parts)
    return bytes.fromhex(name) + (len(body) | 1 << 56).to_bytes(8, "big") + body


def _track(number, title, fourcc, size, bits):
    header = struct.pack("<IiiHH4sIiiII", 40, *size, 1, bits, fourcc, 0, 0, 0, 0, 0)
    video = _element("E0", _element("B0", size[0]), _element("BA", size[1]))
    codec = _element("86", b"V_MS/VFW/FOURCC") + _element("63A2", header) + _element("23E383", 66_666_667)
    return _element("AE", _element("D7", number), _element("83", 1), _element("536E", title), codec, video)


def write_mkv(path, frames, calibration=calibration_json, tracks=(1, 2, 3), colour=(b"MJPG", 24)):
    """Matroska as the Kinect's recorder writes it, at 15 frames a second. FFmpeg cannot write its codec ids.

    A frame is (depth, infrared, colour), of which any may be None.
    """
    size = frames[-1][0].shape[::-1]
    entries = {
        1: _track(1, b"COLOR", colour[0], (1280, 720), colour[1]),
        2: _track(2, b"DEPTH", b"b16g", size, 16),
        3: _track(3, b"IR", b"b16g", size, 16),
    }
    imu = _element(
        "AE", _element("D7", 4), _element("83", 17), _element("536E", b"IMU"), _element("86", b"S_K4A/IMU")
    )
    parts = [
        _element("1549A966", _element("2AD7B1", 1000)),
        _element("1654AE6B", *(entries[number] for number in tracks), imu),
    ]
    if calibration:
        named = _element("466E", b"calibration.json") + _element("4660", b"application/octet-stream")
        parts.append(_element("1941A469", _element("61A7", named, _element("465C", calibration()))))
    # One record a block, as FFmpeg hands them out. Single readings are shaken too much to be used.
    readings = [ACCELERATION * 1.2, ACCELERATION * 0.8]
    records = [np.frombuffer(struct.pack("<Q3fQ3f", 0, *each, 0, 0, 0, 0), np.uint8) for each in readings]
    for index, (depth, infrared, picture) in enumerate(frames):
        tracked = [
            *((4, 0, record) for record in records),
            (1, 0, picture),
            (2, 20, depth),
            (3, 20, infrared),
        ]
        blocks = [
            _element(
                "A3",
                struct.pack(">BhB", 128 + number, late_us, 128),
                data.astype(data.dtype.newbyteorder(">")).tobytes(),
            )
            for number, late_us, data in tracked
            if data is not None and number in (*tracks, 4)
        ]
        parts.append(_element("1F43B675", _element("E7", round(index * 1e6 / 15)), *blocks))
    header = _element("1A45DFA3", _element("4282", b"matroska"), _element("4287", 2), _element("4285", 2))
    path.write_bytes(header + _element("18538067", *parts))
    return path


class Bench:
    """Steers the stand-in for pyk4a, in whichever process has `environment`."""

    def __init__(self, folder, frames=None, calibration=None, acceleration=ACCELERATION):
        self.folder = folder
        folder.mkdir()
        images = {
            f"{name}{index}": image
            for index, frame in enumerate(frames or [raw_frame()])
            for name, image in zip(("depth", "ir", "color"), frame, strict=True)
        }
        np.savez(folder / "frames.npz", **images)
        (folder / "calibration.json").write_bytes(calibration or calibration_json())
        (folder / "acceleration").write_text(" ".join(map(str, acceleration)))
        (folder / "calls").touch()
        paths = os.pathsep.join(filter(None, [str(STAND_IN), os.environ.get("PYTHONPATH")]))
        self.environment = {"PYK4A_STAND_IN": str(folder), "PYTHONPATH": paths}

    def plug_into(self, monkeypatch):
        monkeypatch.setenv("PYK4A_STAND_IN", str(self.folder))
        monkeypatch.syspath_prepend(STAND_IN)
        return self

    def begin(self, trouble):
        (self.folder / trouble).touch()

    def end(self, trouble):
        (self.folder / trouble).unlink()

    def pids(self, call="count"):
        """The processes that have made this call, oldest first."""
        lines = (line.split(" ", 1) for line in (self.folder / "calls").read_text().splitlines())
        return [int(pid) for pid, made in lines if made == call]


def consent(state_dir):
    """For a unit of the default name."""
    ConsentFile(state_dir, socket.gethostname()).give("a test")


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def visit(fps):
    """The person's places: an empty room for a second, then a walk across it and back."""
    across = np.linspace(-1.0, 1.0, round(1.6 * fps)).round(2).tolist()
    return [None] * fps + across + across[::-1]
