"""Acclaim: an .asf file describes an actor's bones, and an .amc file their angles in each frame."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np

from roomscribe.errors import InputError
from roomscribe.frames import JOINTS, Array
from roomscribe.sources.skeleton_checks import BLOCK_FRAMES
from roomscribe_export.datasets.importers.clip import Clip, Line, number_rows, numbered_lines
from roomscribe_export.datasets.importers.mocap import MAX_DEPTH, rotations, take_named
from roomscribe_export.datasets.importers.options import UNITS_M, Options

SUFFIX = ".amc"
MAX_ASF_BYTES = 1 << 20  # one of CMU has 7 kB

# The bones at whose far ends the core joints lie, in the order of JOINTS.
_CORE_BONES = (
    "head", "lowerneck",
    "lclavicle", "lhumerus", "lradius", "rclavicle", "rhumerus", "rradius",
    "lhipjoint", "lfemur", "ltibia", "rhipjoint", "rfemur", "rtibia",
)  # fmt: skip


@dataclass(frozen=True)
class _Bone:
    parent: str | None
    vector: Array  # (3,) from its start to its end, at rest; the root's is its position
    axes: Array  # (3, 3): the frame in which its angles are given
    dof: list[str]  # what its numbers in a frame are, such as ["rx", "rz"]


def recognises(path: Path, head: str) -> bool:
    return path.suffix.lower() == SUFFIX or ":fully-specified" in head


def read(path: Path, options: Options) -> list[Clip]:
    take = take_named(path)
    fps = options.fps or take.fps
    if not fps:
        raise InputError(f"{path}: an AMC file does not hold its rate; give it with --fps")
    bones, unit_m = _skeleton(_skeleton_file(path, options.skeleton))
    positions = np.concatenate([_pose(bones, block) for block in _angles(path, bones)])
    return [take.clip(positions * (UNITS_M[options.units] if options.units else unit_m), fps, [])]


def _skeleton_file(path: Path, given: Path | None) -> Path:
    """The actor's .asf: 13.asf for 13_11.amc, and HDM_bd.asf for HDM_bd_squat1Reps_001_120.amc."""
    if given and not given.is_dir():
        return given
    folder = given or path.parent
    files = list(folder.glob("*.[aA][sS][fF]"))
    if named := [file for file in files if f"{path.stem}_".lower().startswith(f"{file.stem}_".lower())]:
        return max(named, key=lambda file: len(file.stem))
    if len(files) == 1 and not take_named(path).subject:
        return files[0]
    raise InputError(f"{path}: no .asf file in {folder} has a matching name; give its own with --skeleton")


def _skeleton(path: Path) -> tuple[dict[str, _Bone], float]:
    """The bones that lead to core joints, each after its parent, and the metres in one unit."""
    sections: dict[str, list[list[str]]] = defaultdict(list)
    section = ""
    for _, text in numbered_lines(path, MAX_ASF_BYTES):
        if text.startswith(":"):
            section = text.lower().split()[0]
        elif words := text.lower().partition("#")[0].split():
            sections[section].append(words)
    if missing := [name for name in (":root", ":bonedata", ":hierarchy") if name not in sections]:
        raise InputError(f"{path}: is truncated or not an ASF file: it has no {missing[0]} section")
    try:
        units = {key: values for key, *values in sections[":units"]}
        if units.get("angle", ["deg"]) != ["deg"]:
            raise InputError(f"{path}: angles must be in degrees")
        return _bones(path, sections), UNITS_M["in"] / float(units.get("length", ["1"])[0])
    except KeyError as error:
        raise InputError(f"{path}: is truncated or damaged: it lacks {error}") from error
    except (ValueError, IndexError, ZeroDivisionError) as error:
        raise InputError(f"{path}: is damaged: {error}") from error


def _bones(path: Path, sections: dict[str, list[list[str]]]) -> dict[str, _Bone]:
    blocks: list[dict[str, list[str]]] = []
    for key, *values in sections[":bonedata"]:
        if key == "begin":
            blocks.append({})
        blocks[-1][key] = values
    fields = {block["name"][0]: block for block in blocks}
    if missing := [
        f"{j} ({bone})" for j, bone in zip(JOINTS, _CORE_BONES, strict=True) if bone not in fields
    ]:
        raise InputError(f"{path}: missing joints: {', '.join(missing)}")
    parents = {child: parent for parent, *children in sections[":hierarchy"] for child in children}
    root = {key: values for key, *values in sections[":root"]}
    axes = _turn(root["axis"][0], np.array([root["orientation"]], float))[0]
    bones = {"root": _Bone(None, np.array(root["position"], float).reshape(3), axes, root["order"])}
    for core_bone in _CORE_BONES:
        upwards = [core_bone]
        while upwards[-1] not in bones:
            if len(upwards) > MAX_DEPTH:
                raise ValueError(
                    f"the parents of {core_bone} form a loop, or a chain of more than {MAX_DEPTH}"
                )
            upwards.append(parents[upwards[-1]])
        for name in reversed(upwards[:-1]):
            bone = fields[name]
            *angles, order = bone["axis"]
            vector = np.array(bone["direction"], float).reshape(3) * float(bone["length"][0])
            axes = _turn(order, np.array([angles], float)[:, ["xyz".index(axis) for axis in order]])[0]
            bones[name] = _Bone(parents[name], vector, axes, bone.get("dof", []))
    if unknown := {dof for bone in bones.values() for dof in bone.dof} - {"rx", "ry", "rz", "tx", "ty", "tz"}:
        raise InputError(f"{path}: the degree of freedom {min(unknown)!r} is not supported")
    if twice := [name for name, bone in bones.items() if len(set(bone.dof)) < len(bone.dof)]:
        raise ValueError(f"{twice[0]} lists a degree of freedom twice")
    return bones


def _angles(path: Path, bones: dict[str, _Bone]) -> Iterator[dict[str, Array]]:
    """Each bone's (T, len(dof)) numbers, a block of frames at a time."""
    lines: dict[str, list[Line]] = {name: [] for name, bone in bones.items() if bone.dof}
    frames = held = 0  # in all, and in `lines`

    def damaged(name: str) -> InputError:
        return InputError(f"{path}: is truncated or damaged: frame {frames} needs one line for {name}")

    for number, text in chain(numbered_lines(path), [(0, "0")]):  # a last frame number ends the last frame
        name, *values = text.lower().split(maxsplit=1)
        if name in lines and values:
            if len(lines[name]) == held:
                raise damaged(name)
            lines[name].append((number, values[0]))
        elif name == ":radians":
            raise InputError(f"{path}: angles must be in degrees")
        elif name.isdigit():
            if odd := [name for name in lines if len(lines[name]) != held]:
                raise damaged(odd[0])
            if not (number or frames):
                raise InputError(f"{path}: is not an AMC file, or has no frames")
            if held == BLOCK_FRAMES or not number:
                yield {
                    name: number_rows(path, lines[name], len(bone.dof)) if bone.dof else np.empty((held, 0))
                    for name, bone in bones.items()
                }
                lines, held = {name: [] for name in lines}, 0
            frames, held = frames + 1, held + 1


def _pose(bones: dict[str, _Bone], values: dict[str, Array]) -> Array:
    """(T, 14, 3) by forward kinematics."""
    end: dict[str | None, Array] = {None: np.zeros(3)}
    turn: dict[str | None, Array] = {None: np.eye(3)}
    for name, bone in bones.items():
        angles = {dof[1]: column for column, dof in enumerate(bone.dof) if dof[0] == "r"}
        own = _turn("".join(angles), values[name][:, list(angles.values())])
        turn[name] = turn[bone.parent] @ bone.axes @ own @ bone.axes.T
        shift = values[name] @ np.array([[dof == f"t{a}" for a in "xyz"] for dof in bone.dof]).reshape(-1, 3)
        end[name] = end[bone.parent] + shift + (turn[name] @ bone.vector if bone.parent else bone.vector)
    return np.stack([end[name] for name in _CORE_BONES], axis=1)


def _turn(axes: str, degrees: Array) -> Array:
    """Acclaim turns about fixed axes, the first one first."""
    return rotations(axes[::-1], degrees[:, ::-1])
