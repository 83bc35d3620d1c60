"""Stick figures: an animation of one recording, and strips of poses."""

from __future__ import annotations

import io
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from roomscribe import frames as joint
from roomscribe.frames import BONES, JOINTS, Array, Skeletons
from roomscribe.motion.body import RATE_HZ, Movement
from roomscribe.motion.features import heading, yaw

POSES = 10
_SIDES = {"left": "#1f6fb2", "right": "#d9622b"}
_COLOURS = [_SIDES.get(JOINTS[end].partition("_")[0], "#333333") for _, end in BONES]
# From metres to (right, up), for an eye a little above, between the front and the side of who faces +z.
_VIEW = np.array([[0.6, 0.2], [0, 0.97], [0.8, -0.15]])
_WIDTH, _HEIGHT, _PIXELS_A_METRE = 480, 400, 280
_OFF_THE_FLOOR_M, _MATTRESS_M = 0.1, 0.5
_POSE_PX = 100, 190
_SMOOTHING, _STRIP_SHRINK = 2, 4  # frames and strips are drawn this much larger, and reduced
_ALONG_Z = np.array([[(x, 0, -4), (x, 0, 4)] for x in np.arange(-4, 4.5, 0.5)])
_FLOOR = np.concatenate([_ALONG_Z, _ALONG_Z[..., ::-1]])  # (lines, 2, 3) metres


def animation(frames: Skeletons) -> bytes:
    """A GIF of frames at RATE_HZ. The eye follows the hips over a floor at y = 0, ruled every half metre."""
    pictures = map(_scene, frames.positions)
    hundredths = np.diff((np.arange(len(frames) + 1) * 100 / RATE_HZ).round())  # all that a GIF can time
    file, durations = io.BytesIO(), (10 * hundredths).tolist()
    next(pictures).save(
        file, "GIF", save_all=True, append_images=pictures, duration=durations, loop=0, optimize=False
    )
    return file.getvalue()


def strips(rows: Sequence[tuple[str, Movement]]) -> bytes:
    """A PNG with a title and POSES poses for each movement."""
    from matplotlib.font_manager import findfont  # Pillow's own font has few letters

    font, (width, height) = ImageFont.truetype(findfont("DejaVu Sans"), 14), _POSE_PX
    sheet = Image.new("RGB", (POSES * width, len(rows) * height), "white")
    for row, (title, movement) in enumerate(rows):
        steps = np.linspace(0, len(movement) - 1, POSES).round().astype(int)
        strip = Image.new("RGB", (_STRIP_SHRINK * sheet.width, _STRIP_SHRINK * height), "white")
        for place, pose in enumerate(movement[steps].turned(yaw(heading(movement[:1])[0])).pose):
            feet = _STRIP_SHRINK * np.array([(place + 0.5) * width, height - 20])
            _draw_body(ImageDraw.Draw(strip), pose - (0, pose[:, 1].min(), 0), feet)
        sheet.paste(strip.reduce(_STRIP_SHRINK), (0, row * height))
        ImageDraw.Draw(sheet).text((5, row * height + 4), title, "black", font)
    sheet.save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def _scene(positions: Array) -> Image.Image:
    centre = positions[[joint.L_HIP, joint.R_HIP]].mean(axis=0) * (1, 0, 1)
    picture = Image.new("RGB", (_WIDTH * _SMOOTHING, _HEIGHT * _SMOOTHING), "white")
    pen, origin = ImageDraw.Draw(picture), np.multiply(picture.size, (0.5, 0.83))
    for line in _pixels(_FLOOR + (2 * centre).round() / 2 - centre, origin):
        pen.line(line, "#dddddd", 2)
    if positions[:, 1].min() > _OFF_THE_FLOOR_M:
        (left, _, back), (right, _, front) = positions.min(axis=0) - 0.15, positions.max(axis=0) + 0.15
        corners = [
            (x, _MATTRESS_M, z) for x, z in ((left, back), (right, back), (right, front), (left, front))
        ]
        pen.polygon(_pixels(np.array([corners]) - centre, origin)[0], "#e4edf5")
    _draw_body(pen, positions - centre, origin)
    return picture.reduce(_SMOOTHING).quantize(32, Image.Quantize.FASTOCTREE)


def _draw_body(pen: ImageDraw.ImageDraw, positions: Array, origin: Array) -> None:
    for line, colour in zip(_pixels(positions[np.array(BONES)], origin), _COLOURS, strict=True):
        pen.line(line, colour, 10)
    ((x, y),) = _pixels(positions[[joint.HEAD]], origin)
    pen.ellipse((x - 26, y - 26, x + 26, y + 26), "#333333")


def _pixels(shapes: Array, origin: Array) -> list[list[float]]:
    """From (N, ..., 3) metres to N lists of x, y, x, y ..., with (0, 0, 0) at the pixel `origin`."""
    flat = shapes @ _VIEW * (_PIXELS_A_METRE, -_PIXELS_A_METRE) + origin
    return flat.reshape(len(shapes), -1).tolist()
