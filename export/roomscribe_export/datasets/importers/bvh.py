"""Biovision Hierarchy: a tree of joints, then one line of angles a frame."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

import numpy as np

from roomscribe.errors import InputError
from roomscribe.frames import JOINTS, L_HIP, L_SHOULDER, L_WRIST, NECK, R_HIP, R_SHOULDER, R_WRIST, Array
from roomscribe.sources.skeleton_checks import USUAL_LIMB_M, limb_lengths
from roomscribe_export.datasets.importers.clip import Clip, Line, number_blocks, numbered_lines
from roomscribe_export.datasets.importers.mocap import MAX_DEPTH, Take, rotations, take_named
from roomscribe_export.datasets.importers.options import UNITS_M, Options

SUFFIX = ".bvh"
MAX_JOINTS = 1000

# A node lies where its bone starts. Names are in the order of JOINTS; of a|b, the first that exists counts.
_DIALECTS = {
    "Daz": "head neck lshldr lforearm lhand rshldr rforearm rhand lthigh lshin lfoot rthigh rshin rfoot",
    "MotionBuilder": "head neck1|neck leftarm leftforearm lefthand rightarm rightforearm righthand "
    "leftupleg leftleg leftfoot rightupleg rightleg rightfoot",
    "CMU": "head upperneck lhumerus lradius lwrist rhumerus rradius rwrist "
    "lfemur ltibia lfoot rfemur rtibia rfoot",
}
_CHANNEL = re.compile("[xyz](position|rotation)")


@dataclass
class _Node:
    name: str  # lower case, without a rig's prefix
    parent: int | None
    offset: Array = field(default_factory=lambda: np.full(3, np.nan))
    channels: dict[str, int] = field(default_factory=dict)  # "zrotation" -> column, in the file's order


def recognises(path: Path, head: str) -> bool:
    return path.suffix.lower() == SUFFIX or head.lstrip().startswith("hierarchy")


def read(path: Path, options: Options) -> list[Clip]:
    lines = numbered_lines(path)
    nodes = _hierarchy(path, lines)
    core = _core_nodes(path, nodes)
    frames, header_fps = _timing(path, list(islice(lines, 2)))
    width, notes = sum(len(node.channels) for node in nodes), []
    positions = np.concatenate([_pose(nodes, core, block) for block in number_blocks(path, lines, width)])
    if len(positions) < frames:
        raise InputError(f"{path}: is truncated: it has {len(positions)} of its {frames} frames")

    if _up_axis(_pose(nodes, core, np.zeros((1, width)))) == _up_axis(positions) == 2:
        positions = positions[..., [0, 2, 1]] * (1, 1, -1)
        notes.append("z was up; turned so that y is")
    positions = _without_added_t_pose(positions) * UNITS_M[options.units or _likely_unit(positions)]
    take = take_named(path)
    return [take.clip(positions, options.fps or _rate(path, header_fps, take, notes), notes)]


def _hierarchy(path: Path, lines: Iterator[Line]) -> list[_Node]:
    """The nodes, each after its parent. Takes the lines up to MOTION."""
    foreign = InputError(f"{path}: is truncated or not a BVH file: it needs HIERARCHY and MOTION")
    if not next(lines, (0, ""))[1].upper().startswith("HIERARCHY"):
        raise foreign
    nodes: list[_Node] = []
    within: list[int] = []
    columns = 0
    for number, text in lines:
        word, *rest = text.lower().replace("{", " { ").split()
        if word == "motion":
            break
        try:
            if word in ("root", "joint", "end"):
                nodes.append(_Node(rest[0].rpartition(":")[2], within[-1] if within else None))
                within.append(len(nodes) - 1)
            elif word == "offset":
                nodes[within[-1]].offset = np.array(rest, float).reshape(3)
            elif word == "channels":
                sound = int(rest[0]) == len(set(rest[1:])) == len(rest[1:]) and all(
                    map(_CHANNEL.fullmatch, rest[1:])
                )
                if not sound or nodes[within[-1]].channels:
                    raise ValueError
                nodes[within[-1]].channels = {name: column for column, name in enumerate(rest[1:], columns)}
                columns += int(rest[0])
            elif word == "}":
                closed = nodes[within.pop()]
                if closed.name != "site" and not np.isfinite(closed.offset).all():
                    raise InputError(f"{path}, line {number}: the joint {closed.name[:60]} has no OFFSET")
        except (ValueError, IndexError):
            raise InputError(
                f"{path}, line {number}: {text[:60]!r} is not valid here in a BVH file"
            ) from None
        if len(nodes) > MAX_JOINTS or len(within) > MAX_DEPTH:
            raise InputError(
                f"{path}: has more than {MAX_JOINTS} joints, or more than {MAX_DEPTH} in a chain"
            )
    else:
        raise foreign
    if within:
        raise InputError(f"{path}: is damaged: the braces of joint {nodes[within[-1]].name} never close")
    if sum(node.parent is None for node in nodes) != 1:
        raise InputError(f"{path}: must hold one ROOT, that is, one person")
    return nodes


def _core_nodes(path: Path, nodes: list[_Node]) -> list[int]:
    index = {node.name: number for number, node in enumerate(nodes)}
    found = {
        dialect: [next((index[n] for n in choice.split("|") if n in index), -1) for choice in names.split()]
        for dialect, names in _DIALECTS.items()
    }
    nearest = min(found, key=lambda dialect: found[dialect].count(-1))
    wanted = zip(JOINTS, _DIALECTS[nearest].split(), found[nearest], strict=True)
    if missing := [f"{joint} ({name})" for joint, name, node in wanted if node < 0]:
        raise InputError(f"{path}: missing joints, by the nearest naming ({nearest}): {', '.join(missing)}")
    return found[nearest]


def _timing(path: Path, lines: list[Line]) -> tuple[int, float | None]:
    """The number of frames, and the header's rate if it has one."""
    text = " ".join(text for _, text in lines).lower()
    timing = re.fullmatch(r"frames\s*:\s*(\d{1,12}) frame time\s*:\s*(\d*\.?\d+(?:e[+-]?\d{1,2})?)", text)
    if not timing:
        raise InputError(f'{path}: is truncated or damaged: "Frames:" and "Frame Time:" must follow MOTION')
    if not float(timing[2]):
        return int(timing[1]), None
    fps = 1 / float(timing[2])
    return int(timing[1]), round(fps) if abs(fps - round(fps)) < 2e-4 * fps else fps  # 0.033333 means 30


def _rate(path: Path, header_fps: float | None, take: Take, notes: list[str]) -> float:
    # The public conversions of CMU write one rate, 120 or 30, into every header, and keep every frame.
    if take.fps and header_fps in (30, 120) and header_fps != take.fps:
        notes.append(
            f"the header says {header_fps} frames a second, but the public take of this name has {take.fps}, "
            "which is used; --fps sets another"
        )
        return take.fps
    if header_fps is None:
        raise InputError(f"{path}: its Frame Time is 0; give the rate with --fps")
    return header_fps


def _pose(nodes: list[_Node], core: list[int], values: Array) -> Array:
    """(T, 14, 3) by forward kinematics, along the chains to the core joints only."""
    needed: set[int | None] = set(core)
    for index in reversed(range(len(nodes))):
        if index in needed:
            needed.add(nodes[index].parent)
    place: dict[int | None, Array] = {None: np.zeros(3)}
    turn: dict[int | None, Array] = {None: np.eye(3)}
    for index, node in enumerate(nodes):
        if index not in needed:
            continue
        offset = np.tile(node.offset, (len(values), 1))
        for axis, name in enumerate("xyz"):
            if f"{name}position" in node.channels:
                offset[:, axis] = values[:, node.channels[f"{name}position"]]
        angles = {name[0]: column for name, column in node.channels.items() if name.endswith("rotation")}
        place[index] = place[node.parent] + (turn[node.parent] @ offset[..., None])[..., 0]
        turn[index] = turn[node.parent] @ rotations("".join(angles), values[:, list(angles.values())])
    return np.stack([place[index] for index in core], axis=1)


def _without_added_t_pose(positions: Array) -> Array:
    """Drops a first frame with the arms straight out, if a jump follows that no body makes."""
    if len(positions) < 3:
        return positions
    arms = positions[0, [L_WRIST, L_SHOULDER, R_SHOULDER, R_WRIST]]
    in_line = np.linalg.norm(arms[0] - arms[3]) > 0.95 * np.linalg.norm(np.diff(arms, axis=0), axis=1).sum()
    steps = np.linalg.norm(np.diff(positions[:30], axis=0), axis=2).max(axis=1)
    jumps = steps > max(4 * np.median(steps[1:]), 0.02 * np.linalg.norm(arms[0] - arms[3]))
    if not (in_line and jumps[0]):
        return positions
    positions = positions.copy()
    positions[: jumps.argmin()] = np.nan  # the Daz conversion smears the jump over several frames
    return positions[1:]


def _up_axis(positions: Array) -> int:
    trunk = positions[:, NECK] - positions[:, [L_HIP, R_HIP]].mean(axis=1)
    return int(trunk.mean(axis=0).argmax())


def _likely_unit(positions: Array) -> str:
    """BVH names no unit, but the usual ones lie at least 1.7 times apart, and adults' limbs do not."""
    limbs = limb_lengths(positions[:100])
    limb = float(limbs.mean()) if len(limbs) else USUAL_LIMB_M
    return min(UNITS_M, key=lambda unit: abs(np.log(limb * UNITS_M[unit] / USUAL_LIMB_M)))
