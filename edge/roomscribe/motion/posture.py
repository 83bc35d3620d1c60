"""Standing, sitting or lying, from one pose."""

from roomscribe import frames as joint
from roomscribe.events import Posture
from roomscribe.frames import Array

_THIGH_SEATED = 0.7  # the sine of 45 degrees; depth sensors see seated thighs foreshortened and steep
_LEVEL = 0.55  # the sine of 33 degrees, about the raised end of a care bed
_LEGS = (joint.L_KNEE, joint.R_KNEE, joint.L_ANKLE, joint.R_ANKLE)


def posture(bones: Array) -> Posture:
    """From (14, 3) upright bone directions. Someone who stoops is standing; someone who squats is sitting."""
    directions = bones.tolist()  # a few floats are quicker than arrays
    trunk = directions[joint.NECK]
    if -(directions[joint.L_KNEE][1] + directions[joint.R_KNEE][1]) / 2 > _THIGH_SEATED:
        return "standing"
    # Whoever crouches or leans over is folded, with the feet under the body. Whoever lies is not.
    feet_are_away = sum(trunk[axis] * directions[bone][axis] for bone in _LEGS for axis in (0, 2)) / 2 < -0.5
    return "lying" if trunk[1] < _LEVEL and feet_are_away else "sitting"
