"""The process that owns the Kinect. It may hang, leak or crash: its parent watches it, and makes another.

It imports only pyk4a and NumPy, and decodes nothing. Each frame goes into one shared buffer (depth, infrared,
JPEG), a JSON message announces it, and the parent answers with a byte once it has taken its copy.
"""

from __future__ import annotations

import contextlib
import json
import mmap
import socket
import sys
from typing import Any

from roomscribe.system.process import die_with_parent, forbid_core_dumps

CAPTURE_WAIT_MS = 500
IMU_SAMPLES = 4  # a frame, of the 1,600 a second. Never "until none is left": see below.
# Whenever pyk4a 1.5 has nothing to return, it drops a reference to None. Before 3.12, Python aborts
# after some 8,000 of those. So a silent IMU is soon left alone, and missing images end this process.
MAX_IMU_SILENCES = 200
MAX_MISSING_IMAGES = 1000


class Fault(Exception):
    """Why there are no frames, for staff and the installer."""


def main() -> None:
    order = json.loads(sys.argv[1])
    forbid_core_dumps()
    die_with_parent(order["parent"])
    link = socket.socket(fileno=order["link"])
    with contextlib.suppress(ConnectionError):  # the parent hangs up to stop us
        try:
            _run(order, link, mmap.mmap(order["memory"], 0))
        except Fault as fault:
            _send(link, fault=str(fault))


def _run(order: dict[str, Any], link: socket.socket, memory: mmap.mmap) -> None:
    try:
        import pyk4a
    except ImportError as error:
        raise Fault(f"the camera's driver cannot be loaded: {error}") from None
    if not pyk4a.connected_device_count():
        raise Fault("the camera is not connected; check its USB cable and its power supply")
    config = pyk4a.Config(
        color_resolution=pyk4a.ColorResolution.RES_720P,
        color_format=pyk4a.ImageFormat.COLOR_MJPG,  # BGRA costs more, and one bad JPEG ends its stream
        depth_mode=pyk4a.DepthMode[order["depth_mode"]],
        camera_fps=pyk4a.FPS[f"FPS_{order['fps']}"],
        synchronized_images_only=True,
    )
    device = pyk4a.PyK4A(config)
    try:
        device.start()
        _send(link, calibration=device.calibration_raw)
        _stream(device, pyk4a.K4ATimeoutException, link, memory)
    except pyk4a.K4AException:  # it has no text; the parent reads the driver's from our output
        raise Fault(
            "the camera stopped working" if device.is_running else "the camera does not start"
        ) from None
    finally:
        with contextlib.suppress(pyk4a.K4AException):
            if device.is_running:
                device.stop()
            elif device.opened:  # as a failed start leaves it
                device.close()


def _stream(device: Any, timeout: type[Exception], link: socket.socket, memory: mmap.mmap) -> None:
    imu_silences = missing_images = 0
    while missing_images < MAX_MISSING_IMAGES:
        try:
            capture = device.get_capture(CAPTURE_WAIT_MS)
        except timeout:
            _send(link)  # raises if the parent has hung up
            continue
        images = [capture.depth, capture.ir, capture.color]
        missing_images += sum(image is None for image in images)
        if images[0] is None:
            continue
        accelerations = []
        try:
            for _ in range(IMU_SAMPLES if imu_silences < MAX_IMU_SILENCES else 0):
                accelerations.append(device.get_imu_sample(0)["acc_sample"])
        except timeout:
            imu_silences += 1
        memory.seek(0)
        sizes = [
            0 if image is None or image.nbytes > len(memory) - memory.tell() else memory.write(image.data)
            for image in images
        ]
        _send(link, time_us=capture.depth_timestamp_usec, sizes=sizes, accelerations=accelerations)
        if not link.recv(1):
            return
    raise Fault("the camera leaves out many images")


def _send(link: socket.socket, **message: object) -> None:
    link.send(json.dumps(message).encode())


if __name__ == "__main__":
    main()
