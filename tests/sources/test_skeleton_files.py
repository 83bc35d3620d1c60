import io
import os
import tracemalloc
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from roomscribe.errors import InputError
from roomscribe.frames import JOINTS, Skeletons
from roomscribe.sources.skeleton_checks import BLOCK_FRAMES
from roomscribe.sources.skeleton_files import load_skeletons, read_skeletons, save_skeletons
from tests.needs import public_data
from tests.sources.recordings import SPREADSHEETS, fidgeting

CLIP = fidgeting()
LONG = fidgeting(2 * BLOCK_FRAMES + 1)


def npz(folder, clip=CLIP, **changes):
    arrays = {"time_s": clip.time_s, "joints": np.array(JOINTS), "positions": clip.positions} | changes
    np.savez(folder / "take.npz", **{name: array for name, array in arrays.items() if array is not None})
    return folder / "take.npz"


def csv(folder, change, clip=CLIP):
    path = folder / "take.csv"
    save_skeletons(path, clip)
    path.write_bytes(change(path.read_text()).encode())
    return path


def with_holes(clip):
    positions = clip.positions.copy()
    positions[3, 0] = positions[5, -1] = positions[7] = np.nan
    return Skeletons(clip.time_s, positions)


def assert_same(got, expected):
    np.testing.assert_array_equal(got.time_s, expected.time_s, strict=True)
    np.testing.assert_array_equal(got.positions, expected.positions, strict=True)


def refusal(path):
    with pytest.raises(InputError) as error:
        load_skeletons(path)
    assert str(path) in str(error.value)
    return str(error.value).replace(str(path), "")


@pytest.mark.parametrize("name", ["a.npz", "a.csv", "A.CSV"])
def test_what_is_saved_is_read_back_exactly(tmp_path, name):
    clip = with_holes(Skeletons(LONG.time_s + 1.8e9, LONG.positions))
    save_skeletons(tmp_path / name, clip)
    assert_same(load_skeletons(tmp_path / name), clip)
    assert [len(block) for block in read_skeletons(tmp_path / name)] == [BLOCK_FRAMES, BLOCK_FRAMES, 1]


@pytest.mark.parametrize("way", SPREADSHEETS)
def test_a_spreadsheet_changes_nothing(tmp_path, way):
    clip = with_holes(CLIP)
    assert_same(load_skeletons(csv(tmp_path, SPREADSHEETS[way], clip)), clip)


def test_units_may_stand_in_a_row_or_beside_the_times(tmp_path):
    def with_units(text):
        header, *rows = text.splitlines()
        return "\n".join([header, "[s]" + ",m" * 42, *(row.replace(",", " s,", 1) for row in rows)])

    assert_same(load_skeletons(csv(tmp_path, with_units)), CLIP)
    assert "line 2: time_s is 'ms'" in refusal(
        csv(tmp_path, lambda text: with_units(text).replace("[s]", "ms"))
    )


def test_damaged_times_are_found_before_the_first_block(tmp_path):
    path = npz(tmp_path, LONG)
    path.write_bytes(path.read_bytes().replace(np.float64(0.1).tobytes(), np.float64(0.11).tobytes(), 1))
    with pytest.raises(InputError, match="damaged"):
        next(read_skeletons(path))


def test_a_note_may_run_over_the_end_of_a_block(tmp_path):
    def with_notes(text):
        lines = [f"{line}," for line in text.splitlines()]
        lines[0] += "notes"
        lines[BLOCK_FRAMES] += '"sits,\nthen stands"'
        return "\n".join(lines)

    assert_same(load_skeletons(csv(tmp_path, with_notes, LONG)), LONG)
    path = csv(tmp_path, lambda text: with_notes(text).replace("\n50.0,", "\n1.0,"), LONG)
    assert "line 1503: time runs backwards" in refusal(path)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", ["<f2", "<f4", ">f8"])
def test_any_float_type_memory_order_and_joint_order(tmp_path, dtype, order):
    names = np.array(["object", *reversed(JOINTS)], "S" if order == "F" else "U")
    stored = np.concatenate([LONG.positions[:, :1] + 9, LONG.positions[:, ::-1]], 1).astype(dtype, order)
    got = load_skeletons(npz(tmp_path, LONG, joints=np.char.upper(names), positions=stored))
    assert_same(got, Skeletons(LONG.time_s, LONG.positions.astype(dtype).astype(np.float32)))


def test_repeated_times_gaps_and_an_empty_room_are_ordinary(tmp_path):
    time_s = np.cumsum(np.resize([0, 0.03, 0.07, 0.03, 600], len(LONG)))
    positions = LONG.positions.copy()
    positions[: BLOCK_FRAMES + 5] = positions[:, -2:] = np.nan
    clip = Skeletons(time_s, positions)
    assert_same(load_skeletons(npz(tmp_path, clip)), clip)
    assert len(load_skeletons(npz(tmp_path, CLIP[:1]))) == 1


def test_trackers_markers_for_no_value_are_missing(tmp_path):
    positions = CLIP.positions.astype(float)
    positions[2], positions[4, 3], positions[6, 5] = 0, np.inf, -1e300
    got = load_skeletons(npz(tmp_path, positions=positions)).positions
    assert np.isnan(got).all(axis=2).sum(axis=1)[:8].tolist() == [0, 0, 14, 0, 1, 0, 1, 0]


def test_a_far_origin_keeps_the_precision_and_the_height(tmp_path):
    positions = LONG.positions.astype(float) + np.array([512_345.6, 0, -5_412_345.6])
    got = load_skeletons(npz(tmp_path, LONG, positions=positions)).positions
    np.testing.assert_allclose(got - got[0, 0], LONG.positions - LONG.positions[0, 0], atol=1e-5)
    np.testing.assert_array_equal(got[..., 1], LONG.positions[..., 1])


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"positions": CLIP.positions * 1000}, "millimetres"),
        ({"positions": (CLIP.positions * 1000).astype(np.int16)}, "millimetres"),
        ({"positions": CLIP.positions * 100}, "centimetres"),
        ({"positions": CLIP.positions / 1000}, "fits no person"),
        ({"positions": (CLIP.positions + np.array([900, 0, 0])).astype(np.float16)}, "float16 is too coarse"),
        ({"time_s": CLIP.time_s[::-1]}, "frame 2: time runs backwards"),
        ({"time_s": CLIP.time_s * 1000 + 1.8e12}, "not milliseconds"),
        ({"time_s": CLIP.time_s / 3600}, "rate above"),
        ({"time_s": CLIP.time_s * 0}, "rate above"),
        ({"time_s": np.arange(len(CLIP))}, "frame numbers"),
        ({"time_s": np.append(CLIP.time_s[1:], np.nan)}, "frame 40: time_s is missing"),
        ({"time_s": np.append(CLIP.time_s[1:], 1e300)}, "cannot be seconds"),
        ({"time_s": CLIP.time_s[1:]}, "shapes do not agree"),
        ({"time_s": CLIP.time_s.astype(str)}, "real numbers"),
        ({"time_s": None}, "no array named time_s"),
        ({"time_s": CLIP.time_s[:0], "positions": CLIP.positions[:0]}, "no frames"),
        ({"joints": np.array(["skull", *JOINTS[1:]])}, "missing joints: head"),
        ({"joints": np.array([*JOINTS, "head"]), "positions": np.ones((40, 15, 3))}, "twice: head"),
        ({"joints": np.full(14, 2**31, "<u4").view("<U1")}, "damaged"),
        ({"joints": np.arange(14)}, "list of names"),
        ({"joints": np.array(JOINTS, object)}, "pickled"),
    ],
)
def test_bad_arrays_name_their_cause(tmp_path, changes, cause):
    assert cause in refusal(npz(tmp_path, **changes))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda text: "\n \n", "empty"),
        (lambda text: text.splitlines()[0], "no frames"),
        (lambda text: text[:-200], "line 41: is truncated"),
        (lambda text: text.replace("\n0.1,", "\n"), "line 5: is truncated"),
        (lambda text: text.replace("\n0.1,", "\n0.1,7,"), "line 5: has more cells"),
        (lambda text: text.replace("\n0.1,", "\n\nsoon,"), "line 6: time_s is 'soon'"),
        (lambda text: text.replace("\n0.1,", "\n0.01,"), "line 5: time runs backwards"),
        (lambda text: text.replace("\n0.1,", '\n"0.1,'), "line 5: a double quote"),
        (lambda text: text.replace("left_knee", "left_kne"), "missing joints: left_knee; is left_kne_x"),
        (lambda text: text.replace("head_z", "depth"), "missing columns: head_z"),
        (lambda text: text.replace("\n", ",head_x\n", 1), "two columns named head_x"),
        (lambda text: "name,age\nAnn,91\n", "not a skeleton recording"),
        (lambda text: "\0".join(text), "not UTF-8"),
        (lambda text: "x" * 100_000, "line of more than"),
    ],
)
def test_bad_tables_name_their_cause(tmp_path, change, cause):
    assert cause in refusal(csv(tmp_path, change))


def test_faults_past_the_first_block_are_found(tmp_path):
    time_s, positions = LONG.time_s.copy(), LONG.positions.copy()
    time_s[BLOCK_FRAMES:] -= 1
    positions[BLOCK_FRAMES:] *= 1000
    assert f"frame {BLOCK_FRAMES + 1}: time runs backwards" in refusal(npz(tmp_path, LONG, time_s=time_s))
    assert "millimetres" in refusal(npz(tmp_path, LONG, positions=positions))


def test_files_that_are_no_recording(tmp_path):
    (tmp_path / "empty.npz").touch()
    (tmp_path / "text.npz").write_text("hello")
    (tmp_path / "take.bvh").write_text("HIERARCHY")
    (tmp_path / "cut.npz").write_bytes(npz(tmp_path).read_bytes()[:-100])
    os.mkfifo(tmp_path / "pipe.csv")
    causes = {
        "": "folder",
        "gone.csv": "no such file",
        "empty.npz": "empty",
        "text.npz": "not a NumPy",
        "take.bvh": "roomscribe-export import",
        "cut.npz": "truncated",
        "pipe.csv": "not a regular file",
    }
    for name, cause in causes.items():
        assert cause in refusal(tmp_path / name)


def test_a_file_that_unpacks_without_measure_is_refused(tmp_path):
    arrays = {"time_s": np.zeros(100_000), "joints": JOINTS, "positions": np.zeros((100_000, 14, 3), "f")}
    np.savez_compressed(tmp_path / "bomb.npz", **arrays)
    assert "too large" in refusal(tmp_path / "bomb.npz")


def test_a_header_that_claims_more_than_is_there(tmp_path):
    path, header = npz(tmp_path, positions=None), io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": "<f4", "fortran_order": False, "shape": (10**12,)})
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("positions.npy", header.getvalue())
    assert "truncated" in refusal(path)


def test_damage_near_the_end_is_found_before_the_first_block(tmp_path):
    path = npz(tmp_path, LONG)
    data = bytearray(path.read_bytes())
    data[-2000] ^= 1
    path.write_bytes(data)
    with pytest.raises(InputError, match="damaged"):
        next(read_skeletons(path))


@pytest.mark.parametrize("name", ["a.npz", "a.csv"])
@given(where=st.floats(0, 1), junk=st.binary(max_size=4), cut=st.booleans())
def test_any_damage_gives_frames_or_a_message(tmp_path_factory, name, where, junk, cut):
    path = tmp_path_factory.getbasetemp() / name
    save_skeletons(path, CLIP[:8])
    data = path.read_bytes()
    at = int(where * len(data))
    path.write_bytes(data[:at] + junk + (b"" if cut else data[at + len(junk) :]))
    try:
        assert load_skeletons(path).positions.shape[1:] == (14, 3)
    except InputError as error:
        assert name in str(error)


@pytest.mark.parametrize("kind", ["C", "F", "csv"])
def test_memory_does_not_grow_with_the_recording(tmp_path, kind):
    def peak(frames):
        clip = fidgeting(frames)
        if kind == "csv":
            path = csv(tmp_path, str, clip)
        else:
            path = npz(tmp_path, clip, positions=clip.positions.astype(float, kind))
        tracemalloc.start()
        try:
            assert sum(map(len, read_skeletons(path))) == frames
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    frames = (2 if kind == "csv" else 16) * BLOCK_FRAMES
    assert peak(3 * frames) < 1.2 * peak(frames)


def test_a_failed_save_keeps_the_old_file(tmp_path, monkeypatch):
    def full_disk(descriptor):
        raise OSError(28, "No space left on device")

    path = npz(tmp_path)
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(InputError, match=r"take\.npz.*No space left"):
        save_skeletons(path, LONG)
    assert_same(load_skeletons(path), CLIP)
    assert list(tmp_path.iterdir()) == [path]


def test_public_recordings_equal_what_numpy_reads():
    paths = sorted(public_data("motion").glob("*/recordings/*.npz"))[::50]
    assert paths
    for path in paths:
        with np.load(path) as stored:
            core = [stored["joints"].tolist().index(joint) for joint in JOINTS]
            expected = Skeletons(stored["time_s"], stored["positions"][:, core].astype(np.float32))
        assert_same(load_skeletons(path), expected)
