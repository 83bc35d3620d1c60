"""A stand-in for pyk4a 1.5.0 with one camera, which behaves as pyk4a's Python and C++ source say.

That includes the traps: waits without end by default, errors without text, the cause on standard output,
a failed start that leaves the device open, a handle leaked with each capture, and a reference to None lost
whenever nothing is returned. The causes are in the words of libk4a 1.4.2, spelling and all.
`tests.sources.cameras.Bench` steers it through the folder that PYK4A_STAND_IN names.
"""

import ctypes
import os
import time
from enum import IntEnum
from pathlib import Path

import numpy as np

_BENCH = Path(os.environ["PYK4A_STAND_IN"])
_leaked = []


def _is(trouble):
    return (_BENCH / trouble).exists()


def _note(call):
    with (_BENCH / "calls").open("a") as calls:
        print(os.getpid(), call, file=calls)


def _nothing():
    ctypes.pythonapi.Py_DecRef(ctypes.py_object(None))


def _fail(logged):
    """Every caller up the stack then logs a line too."""
    for line in (logged, *["a_caller(). a_callee(handle) returned failure in a_caller()"] * 14):
        print(f"[2027-01-01 00:00:00.000] [error] [t=1] {'src/' * 20}file.c (1): {line}", flush=True)
    raise K4AException()


def _hang_while(trouble):
    while _is(trouble):
        ctypes.PyDLL(None).sleep(3600)  # in C, with the GIL held


if _is("no_library"):
    raise ImportError("Cannot import k4a_module.")

FPS = IntEnum("FPS", "FPS_5 FPS_15 FPS_30", start=0)
ImageFormat = IntEnum("ImageFormat", "COLOR_MJPG COLOR_NV12 COLOR_YUY2 COLOR_BGRA32", start=0)
DepthMode = IntEnum("DepthMode", "OFF NFOV_2X2BINNED NFOV_UNBINNED WFOV_2X2BINNED WFOV_UNBINNED", start=0)
ColorResolution = IntEnum("ColorResolution", "OFF RES_720P RES_1080P", start=0)
_DEPTH_SHAPES = (None, (288, 320), (576, 640), (512, 512), (1024, 1024))


class K4AException(Exception):
    pass


class K4ATimeoutException(K4AException):
    pass


def connected_device_count():
    _note("count")
    return int(not _is("unplugged"))


class Config:
    def __init__(
        self,
        color_resolution=ColorResolution.RES_720P,
        color_format=ImageFormat.COLOR_BGRA32,
        depth_mode=DepthMode.NFOV_UNBINNED,
        camera_fps=FPS.FPS_30,
        synchronized_images_only=True,
        disable_streaming_indicator=False,
    ):
        assert (color_resolution, color_format) == (1, 0), "the stand-in has only MJPG at 720p"
        self.depth_mode, self.camera_fps = depth_mode, camera_fps
        _note(f"config synchronized={synchronized_images_only} indicator={not disable_streaming_indicator}")


class PyK4ACapture:
    def __init__(self, images, time_us):
        self._images, self.depth_timestamp_usec = images, time_us

    depth = property(lambda self: self._images["depth"])
    ir = property(lambda self: self._images["ir"])

    @property
    def color(self):
        """In MJPG, the bytes of a JPEG."""
        if _is("no_colour"):
            return _nothing()
        return self._images["color"][: 2000 if _is("bad_jpeg") else None]


class PyK4A:
    def __init__(self, config, device_id=0, thread_safe=True):
        self._config, self.opened, self.is_running = config, False, False

    def open(self):
        if self.opened:
            raise K4AException("Device already opened")
        if _is("unplugged") or _is("in_use"):
            _nothing()
            _fail(
                "find_libusb_device(). libusb device(s) are all unavalable. "
                "Is the device being used by another application?"
            )
        self.opened = True

    def start(self):
        if not self.opened:
            self.open()
        _hang_while("start_hangs")
        if _is("no_depth_engine"):
            _fail("deloader_init_once(). Failed to Load Depth Engine Plugin (depthengine).")
        if _is("no_display"):
            _fail(
                "depth_engine_start_helper(). Depth engine create and initialize failed with error code: 204."
            )
        with np.load(_BENCH / "frames.npz") as stored:
            self._frames = [
                {name: stored[f"{name}{index}"] for name in ("depth", "ir", "color")}
                for index in range(len(stored.files) // 3)
            ]
        assert self._frames[0]["depth"].shape == _DEPTH_SHAPES[self._config.depth_mode]
        self._period_s = 1 / (5, 15, 30)[self._config.camera_fps]
        self._began_s, self._count = time.monotonic(), 0
        self._acceleration = tuple(map(float, (_BENCH / "acceleration").read_text().split()))
        self.is_running = True
        _note("start")

    def stop(self):
        self.close()
        self.is_running = False

    def close(self):
        self._need_opened()
        self.opened = False
        _note("close")

    @property
    def calibration_raw(self):
        self._need_opened()
        return "{}" if _is("bad_calibration") else (_BENCH / "calibration.json").read_text("utf-8-sig")

    def get_capture(self, timeout=-1):
        self._need_opened()
        _hang_while("hangs")
        if _is("crashes"):
            os.abort()
        if _is("unplugged"):
            _fail("usb_cmd_libusb_cb(). Error LIBUSB transfer failed, result:LIBUSB_ERROR_NO_DEVICE")
        if _is("stalls"):
            self._time_out(timeout)
        if _is("trickles"):
            time.sleep(0.6)
        _leaked.append(b"x" * (1 << 20 if _is("leaks") else 72))  # 113 bytes in all
        late = int((time.monotonic() - self._began_s) / self._period_s)
        self._count = max(self._count + 1, late - 7)  # the driver queues 7 captures, and drops the oldest
        time.sleep(max(0, self._began_s + self._count * self._period_s - time.monotonic()))
        time_us = 200_000 + round(1e6 * self._period_s * self._count * (not _is("frozen")))
        return PyK4ACapture(self._frames[self._count % len(self._frames)], time_us)

    def get_imu_sample(self, timeout=-1):
        self._need_opened()
        if _is("no_imu"):
            _nothing()
            self._time_out(timeout)
        return {
            "temperature": 31.0,
            "acc_sample": self._acceleration,
            "acc_timestamp": 0,
            "gyro_sample": (0.0, 0.0, 0.0),
            "gyro_timestamp": 0,
        }

    def _time_out(self, timeout):
        time.sleep(3600 if timeout < 0 else timeout / 1000)
        raise K4ATimeoutException()

    def _need_opened(self):
        if not self.opened:
            raise K4AException("Device is not opened")
