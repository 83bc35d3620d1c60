import json

import cv2
import numpy as np
import pytest

from roomscribe.errors import InputError
from roomscribe.sources.kinect.calibration import read_calibration
from roomscribe.sources.kinect.rig import Rig
from tests.needs import public_data
from tests.sources import cameras

MODES = [
    ((320, 288), (1280, 720)),
    ((640, 576), (2048, 1536)),
    ((512, 512), (1920, 1080)),
    ((1024, 1024), (4096, 3072)),
]
POINT_M = np.array([-0.9, 0.4, 2.0])
# By libk4a 1.4.2. By mode: the point's column and row in depth and in colour. Then up, for a level unit.
BY_THE_SDK = {
    "pyk4a/calibration.json": (
        (60.87, 220.962, 341.181, 547.965),
        (122.241, 442.425, 546.189, 1069.044),
        (156.87, 310.962, 512.021, 822.198),
        (314.241, 622.425, 1092.878, 2138.588),
        (0.00287, -0.9941, -0.10847),
    ),
    "sdk/ut_calibration_data.json": (
        (55.387, 213.191, 335.13, 532.549),
        (111.274, 426.882, 536.509, 1044.378),
        (151.387, 303.191, 502.946, 799.073),
        (303.274, 606.882, 1073.517, 2089.256),
        (0.00599, -0.99407, -0.10858),
    ),
    "sdk/TestCalibration.json": (
        (59.26, 212.531, 351.734, 554.954),
        (119.021, 425.563, 563.074, 1080.227),
        (155.26, 302.531, 527.851, 832.681),
        (311.021, 605.563, 1126.648, 2160.954),
        (0.00306, -0.99433, -0.10629),
    ),
}


def real(name, mode):
    return read_calibration(public_data(f"rgbd/azure-kinect/{name}").read_bytes(), name, *MODES[mode])


def pixel(camera, point, scale=1.0):
    column, row = point[:2] / point[2] * (camera.fx, camera.fy) + (camera.cx, camera.cy)
    return round((row + 0.5) * scale - 0.5), round((column + 0.5) * scale - 0.5)


@pytest.mark.parametrize("name", BY_THE_SDK)
@pytest.mark.parametrize("mode", range(4))
def test_projection_agrees_with_microsofts(name, mode):
    calibration = real(name, mode)
    in_colour = calibration.depth_to_colour @ [*POINT_M, 1]
    ours = (
        *calibration.depth.project(*POINT_M[:2] / POINT_M[2]),
        *calibration.colour.project(*in_colour[:2] / in_colour[2]),
    )
    assert ours == pytest.approx(BY_THE_SDK[name][mode], abs=0.002)


@pytest.mark.parametrize("name", BY_THE_SDK)
@pytest.mark.parametrize("mode", [0, 2])
def test_a_marker_where_microsoft_sees_it_lands_on_its_point_in_every_image(name, mode):
    depth, colour = (
        np.full(MODES[mode][0][::-1], 4000, np.uint16),
        np.zeros((*MODES[mode][1][::-1], 3), np.uint8),
    )
    seen = np.rint(BY_THE_SDK[name][mode]).astype(int).tolist()
    cv2.circle(depth, seen[:2], 2, 2000, -1)
    cv2.circle(colour, seen[2:], 3, (255, 255, 255), -1)
    rig = Rig(real(name, mode))
    rig.feel(np.array([0, 0, -9.8]))
    capture = rig.capture(0, depth, depth, lambda: colour)
    picture = capture.colour()
    in_colour = picture.to_capture[:, :3].T @ (POINT_M - picture.to_capture[:, 3])

    assert capture.up == pytest.approx(BY_THE_SDK[name][-1], abs=1e-4)
    assert capture.depth_mm()[pixel(capture.camera, POINT_M)] == 2000
    assert capture.infrared().pixels[pixel(capture.camera, POINT_M)] == 2000
    assert picture.pixels[pixel(picture.camera, in_colour)].min() > 200
    assert picture.depth_mm[pixel(picture.camera, in_colour, 0.5)] == pytest.approx(
        1000 * in_colour[2], abs=3
    )


@pytest.fixture(scope="module")
def capture():
    depth, infrared, jpeg = cameras.raw_frame(0.5)
    rig = Rig(read_calibration(cameras.calibration_json(), "made up", *MODES[0]))
    for reading in (*[cameras.ACCELERATION] * 4, [0, 25, 0], [np.nan] * 3, [0, 0, 0]):  # knocked, broken
        rig.feel(np.array(reading))
    return rig.capture(0, depth, infrared, lambda: cv2.imdecode(jpeg, cv2.IMREAD_COLOR))


def test_undistorted_depth_is_what_a_pinhole_would_see(capture):
    ours, camera = capture.depth_mm(), capture.camera
    traced = cameras.trace(cameras.rays(ours.shape[::-1], camera.fx, (camera.cx, camera.cy)), 0.5)[0]
    assert (ours > 0).mean() > 0.9
    assert np.isclose(ours, traced, rtol=0.01)[ours > 0].mean() > 0.995
    assert capture.up == pytest.approx(cameras.UP)


def test_registered_depth_is_what_the_colour_camera_would_see(capture):
    picture = capture.colour()
    directions = cameras.rays((640, 360), 320, (319.5, 179.5)) @ cameras.COLOUR_ROTATION
    traced, person = cameras.trace(directions, 0.5, picture.to_capture[:, 3])
    ours = picture.depth_mm
    assert (ours[90:, 130:510] > 0).mean() > 0.995  # no cracks
    assert np.isclose(ours, traced, rtol=0.01)[ours > 0].mean() > 0.995
    red = picture.pixels[::2, ::2, 2] > 175
    assert (red & person).sum() / (red | person).sum() > 0.96


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda given: given.pop("Cameras"), "Cameras is missing"),
        (lambda given: given["Cameras"].pop(0), "no entry for CALIBRATION_CameraPurposeDepth"),
        (lambda given: given["Cameras"][1]["Rt"].update(Rotation=[0] * 9), "Rotation that is not one"),
        (lambda given: given["Cameras"][0]["Intrinsics"].update(ModelParameters=[0] * 14), "shares of the"),
        (lambda given: given["Cameras"][1]["Rt"].update(Rotation=[1e308] * 9), "Rotation"),
        (lambda given: given["Cameras"][0]["Intrinsics"].update(ModelType="Theta"), "ModelType"),
    ],
)
def test_a_bad_calibration_is_refused(spoil, message):
    document = json.loads(cameras.calibration_json())
    spoil(document["CalibrationInformation"])
    with pytest.raises(InputError, match=f"^there: .*{message}"):
        read_calibration(json.dumps(document).encode(), "there", *MODES[0])
