import argparse
import csv
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from roomscribe.errors import InputError
from roomscribe.frames import HEAD, L_ANKLE, L_ELBOW, L_HIP, L_KNEE, L_WRIST, NECK, R_HIP
from roomscribe.sources.skeleton_files import load_skeletons
from roomscribe_export.commands import import_
from roomscribe_export.datasets.importers.mocap import rotations, take_named
from roomscribe_export.datasets.labels import read_labels
from tests.datasets import formats
from tests.needs import public_data
from tests.sources.recordings import SPREADSHEETS

KARD = "a17_s02_e01_realworld.txt"
SAMPLES = {
    "take.bvh": formats.bvh(),
    "13_11.amc": formats.amc(),
    "13.asf": formats.asf(),
    KARD: formats.kard(),
    "joints_s08_e01.txt": formats.utkinect(),
    "actionLabel.txt": "s07_e01\nwalk: 1 2\ns08_e01\nwaveHands: 130 142 \nsitDown: 106 124\ncarry: NaN NaN\n",
    "v2.csv": formats.kinect_v2(),
    "azure.csv": formats.azure_kinect(),
}


def command(*arguments):
    parser = argparse.ArgumentParser()
    import_.add_parser(parser.add_subparsers())
    args = parser.parse_args(["import", *map(str, arguments)])
    args.run(args)


def import_texts(folder, files, *options):
    """Imports a folder of `files` into folder/set, and returns its recordings by name."""
    (folder / "in").mkdir(exist_ok=True)
    for name, text in files.items():
        (folder / "in" / name).write_bytes(text.encode())
    command(folder / "in", "-o", folder / "set", *options)
    return {path.stem: load_skeletons(path) for path in (folder / "set/recordings").iterdir()}


def labels(folder):
    return [(r.recording.stem, r.subject, r.start_s, r.end_s, r.motion, r.split) for r in read_labels(folder)]


def close(got, expected, atol=1e-5):
    np.testing.assert_allclose(got, expected, atol=atol)


def test_a_folder_of_every_format(tmp_path, capsys):
    got = import_texts(tmp_path, SAMPLES | {"README.md": "notes"})
    assert set(got) == {"take", "13_11", "a17_s02_e01", "s08_e01", "v2", "azure"}
    for name, fps in (("a17_s02_e01", 30), ("s08_e01", 15)):
        close(got[name].positions, formats.POSES)
        close(got[name].time_s, np.arange(12) / fps, 1e-4)
    assert labels(tmp_path / "set") == [
        ("a17_s02_e01", "2", None, None, "sit_down", "test"),
        ("s08_e01", "8", 0.1, 0.4, "sit_down", "test"),
        ("s08_e01", "8", 0.5, 0.7, "wave", "test"),
    ]
    said = capsys.readouterr().out
    assert "README.md" in said
    assert "Without labels: 13_11.npz, azure.npz, take.npz, v2.npz" in said


@pytest.mark.parametrize("name", ["azure", "v2"])
@pytest.mark.parametrize("way", [way for way in SPREADSHEETS if way != "empty first column"])
def test_kinect_tables_however_they_were_saved(tmp_path, name, way):
    got = import_texts(tmp_path, {"take.csv": SPREADSHEETS[way](SAMPLES[f"{name}.csv"])})["take"]
    expected = formats.POSES.copy()
    expected[1, HEAD] = np.nan
    close(got.positions, expected)
    close(got.time_s, np.arange(12) / 25)


def test_each_azure_body_is_a_recording(tmp_path):
    got = import_texts(tmp_path, {"pair.csv": formats.azure_kinect(bodies=(1, 4))})
    assert {name: len(clip) for name, clip in got.items()} == {"pair_body1": 12, "pair_body4": 12}


@given(order=st.permutations("xyz"), angles=st.lists(st.floats(-360, 360), min_size=3, max_size=3))
def test_rotations_equal_scipys(order, angles):
    axes = "".join(order)
    close(rotations(axes, np.array([angles])), Rotation.from_euler(axes.upper(), [angles], True).as_matrix())


@pytest.mark.parametrize("names", [formats.DAZ, formats.MOTIONBUILDER, formats.CMU])
@pytest.mark.parametrize("unit_m", [1, 0.01, 0.001, 0.0254, 0.0254 / 0.45])
def test_bvh_dialects_and_units(tmp_path, names, unit_m):
    turns = [{"root": (0, 0, 90), "left_hip": (90, -90, 0), "left_knee": (0, 90, 0)}] * 12
    got = import_texts(tmp_path, {"take.bvh": formats.bvh(names, unit_m, turns=turns)})["take"]
    # Facing +x, with the left thigh forward and its shin turned out to the left, which is -z.
    close(got.positions[0, [HEAD, L_KNEE, L_ANKLE]], [(0, 1.7, 0), (0.4, 1, -0.1), (0.4, 1, -0.5)])
    close(got.time_s, np.arange(12) / 25)


def test_an_added_t_pose_goes_and_a_real_one_stays(tmp_path):
    def arm(degrees):
        return {"left_shoulder": (-degrees, 0, 0)}

    takes = {
        "added": [{}] + [arm(90)] * 12,
        "smeared": [{}, arm(30), arm(60)] + [arm(90)] * 10,
        "real": [arm(5 * step) for step in range(12)],
    }
    got = import_texts(tmp_path, {f"{name}.bvh": formats.bvh(turns=turns) for name, turns in takes.items()})
    assert [len(clip) for clip in got.values()] == [12, 12, 12]
    close(got["added"].positions[0, L_WRIST], (0.2, 0.95, 0))
    close(got["smeared"].positions[:3, L_WRIST, 1], (np.nan, np.nan, 0.95))
    close(got["real"].positions[0, L_WRIST], (0.75, 1.5, 0))


def test_a_bvh_with_z_up_is_righted(tmp_path):
    z_up = formats.bvh(axes=lambda xyz: (xyz[0], -xyz[2], xyz[1]))
    got = import_texts(tmp_path, {"y.bvh": formats.bvh(), "z.bvh": z_up})
    close(got["z"].positions, got["y"].positions)


@pytest.mark.parametrize(
    ("name", "frame_time", "options", "fps"),
    [
        ("take", 0.033333, (), 30),
        ("take", 0.033333, ("--fps", 100), 100),
        ("16_01", 0.033333, (), 120),
        ("79_01", 0.0083333, (), 60),
        ("16_01", 0.033333, ("--fps", 30), 30),
    ],
)
def test_bvh_rates(tmp_path, name, frame_time, options, fps):
    got = import_texts(tmp_path, {f"{name}.bvh": formats.bvh(frame_time=frame_time)}, *options)
    close(got[name].time_s, np.arange(12) / fps, 1e-9)


def test_amc_turns_bones_about_their_own_axes(tmp_path):
    name = "HDM_bk_grabHighR_001_120"
    files = {"HDM_bk.asf": formats.asf(), "HDM_bd.asf": "", f"{name}.AMC": formats.amc("90 90 0", forearm=90)}
    got = import_texts(tmp_path, files)[name]
    # The root turns about x and then y, which takes (x, y, z) to (y, -z, -x).
    close(got.positions[0, [L_ELBOW, L_WRIST]], [(0.5, 1, -0.5), (0.5, 1.25, -0.5)])
    close(got.time_s, np.arange(12) / 120)
    assert labels(tmp_path / "set") == [(name, "bk", None, None, "reach_high", "test")]


def test_takes_of_several_blocks_keep_every_frame(tmp_path):
    turns = [{"left_elbow": (0, 0, 90 * (frame >= 1200))} for frame in range(2049)]
    amc = formats.amc() * 100 + formats.amc(forearm=-90) * 100
    got = import_texts(
        tmp_path, {"a.bvh": formats.bvh(turns=turns), "13_11.amc": amc, "13.asf": formats.asf()}
    )
    assert [len(got["a"]), len(got["13_11"])] == [2049, 2400]
    for clip in got.values():
        assert np.flatnonzero(np.diff(clip.positions[:, L_WRIST, 0])).tolist() == [1199]


def test_the_action_labels_name_may_have_capitals(tmp_path):
    import_texts(
        tmp_path, {"joints_s08_e01.txt": formats.utkinect(), "ActionLabel.TXT": SAMPLES["actionLabel.txt"]}
    )
    assert len(labels(tmp_path / "set")) == 2


def test_options_say_what_the_files_do_not(tmp_path):
    options = ("--format", "kard", "--motion", "Sit Down", "--subject", "ann", "--split", "Test")
    close(import_texts(tmp_path, {"mine.txt": formats.kard()}, *options)["mine"].positions, formats.POSES)
    assert labels(tmp_path / "set") == [("mine", "ann", None, None, "sit_down", "test")]


def test_importing_again_keeps_the_users_rows_and_recordings(tmp_path):
    import_texts(tmp_path, {KARD: formats.kard()})
    typed = "My set\nMotion;Recording;Notes\nsit slowly;recordings/a17_s02_e01.npz;checked\n"
    (tmp_path / "set/labels.csv").write_text(typed)
    for _ in range(2):
        import_texts(tmp_path, {"a16_s01_e01_realworld.txt": formats.kard()})
    assert [row[4] for row in labels(tmp_path / "set")] == ["sit_slowly", "drink"]
    assert typed.splitlines()[2] in (tmp_path / "set/labels.csv").read_text()

    with pytest.raises(InputError, match="--replace"):
        import_texts(tmp_path, {}, "--fps", 15)
    close(load_skeletons(tmp_path / "set/recordings/a17_s02_e01.npz").time_s[1], 1 / 30)
    close(import_texts(tmp_path, {}, "--fps", 15, "--replace")["a17_s02_e01"].time_s[1], 1 / 15)


def test_a_bad_file_does_not_stop_the_others(tmp_path):
    with pytest.raises(InputError, match=r"(?s)not imported: 2.*a.bvh: the file is empty.*rename one"):
        import_texts(
            tmp_path, {"a.bvh": "", KARD: formats.kard(), "b.bvh": formats.bvh(), "b.csv": SAMPLES["v2.csv"]}
        )
    assert len(labels(tmp_path / "set")) == 1


@pytest.mark.parametrize(
    ("files", "options", "cause"),
    [
        ({"notes.txt": "hello"}, (), "holds no recordings"),
        ({"a.bvh": formats.bvh()[:-20]}, (), r"a.bvh, line \d+: has \d+ values"),
        ({"a.bvh": formats.bvh().replace("Frames: 12", "Frames: 99")}, (), "12 of its 99 frames"),
        ({"a.bvh": formats.bvh().replace("lShin", "x")}, (), r"missing joints.*left_knee \(lshin\)"),
        ({"a.bvh": formats.bvh().replace("OFFSET", "OFSET", 2)}, (), "has no OFFSET"),
        ({"a.bvh": formats.bvh().replace("JOINT", "CHANNELS 1 Xrotation\nJOINT", 1)}, (), "not valid here"),
        ({"a.bvh": formats.bvh(frame_time=0)}, (), "--fps"),
        ({"a.bvh": formats.bvh()}, ("--units", "m"), "centimetres"),
        ({"a.bvh": formats.bvh()}, ("--fps", "nan"), "--fps must be"),
        ({"a.bvh": formats.bvh()}, ("--split", "tset"), "would be trained on"),
        ({"a.amc": formats.amc(), "a.asf": formats.asf()}, (), "--fps"),
        ({"13_11.amc": formats.amc(), "14.asf": formats.asf()}, (), "--skeleton"),
        ({"13_11.amc": formats.amc()[:-10], "13.asf": formats.asf()}, (), "frame 12 needs .* lradius"),
        ({KARD: formats.kard() + "1 2 3\n"}, (), "not whole frames"),
        (SAMPLES | {"actionLabel.txt": "s08_e01\nwalk 3\n"}, (), "actionLabel.txt, line 2"),
        ({"a.csv": formats.kinect_v2()[:-90]}, (), "line 12: is truncated"),
        ({"a.csv": formats.kinect_v2()}, ("--format", "azure-kinect"), "no column timestamp"),
    ],
)
def test_bad_input_names_its_cause(tmp_path, files, options, cause):
    with pytest.raises(InputError, match=cause):
        import_texts(tmp_path, files, *options)


@given(
    name=st.sampled_from(list(SAMPLES)),
    at=st.floats(0, 1),
    junk=st.text("0-.e {}:\n,x", max_size=3),
    cut=st.booleans(),
)
def test_any_damage_gives_recordings_or_a_message(tmp_path_factory, name, at, junk, cut):
    text = SAMPLES[name]
    where = int(at * len(text))
    damaged = text[:where] + junk + ("" if cut else text[where + 3 :])
    try:
        assert len(import_texts(tmp_path_factory.mktemp("damage"), SAMPLES | {name: damaged})) >= 5
    except InputError as error:
        assert str(error).startswith("files not imported: 1\n")


@pytest.mark.parametrize(
    ("source", "public", "count", "error_m"),
    [("kard", "kard", 4, 0.002), ("utkinect", "utkinect", 3, 0.003), ("asf_amc", "hdm05", 3, 0.002)],
)
def test_public_downloads_give_the_public_sets(tmp_path, source, public, count, error_m):
    command(public_data(f"formats/{source}"), "-o", tmp_path)
    folder = public_data(f"motion/{public}")
    names = {path.name for path in (tmp_path / "recordings").iterdir()}
    names &= {path.name for path in (folder / "recordings").iterdir()}  # hdm05 lacks the one named .AMC
    assert len(names) == count

    def rows(of):
        found = [replace(row, recording=row.recording.name, line=0) for row in read_labels(of)]
        return {row for row in found if row.recording in names}

    assert rows(tmp_path) == rows(folder)
    for name in names:
        got, expected = (load_skeletons(root / "recordings" / name) for root in (tmp_path, folder))
        close(got.positions[got.time_s.searchsorted(expected.time_s - 1e-4)], expected.positions, error_m)


def test_public_bvh_files_give_the_cmu_clips(tmp_path):
    command(public_data("formats/bvh"), "-o", tmp_path)
    # The converted set is on the Daz body; the other two dialects keep the actor's own.
    for name, error_m in {"02_01": 0.01, "13_11": 0.01, "05_20": 0.11, "16_01": 0.11}.items():
        got = load_skeletons(tmp_path / f"recordings/{name}.npz")
        expected = load_skeletons(public_data(f"motion/cmu/recordings/{name}.npz"))[1:]
        close(got.time_s[-1], expected.time_s[-1], 0.1)
        positions = got.positions[got.time_s.searchsorted(expected.time_s - 1e-4)]
        assert np.linalg.norm(positions - expected.positions, axis=2).mean() < error_m


def test_public_names_give_every_rate_subject_split_and_motion():
    for public in ("cmu", "hdm05"):
        for row in read_labels(public_data(f"motion/{public}")):
            take = take_named(row.recording)
            assert (take.subject, take.split, take.motion) == (row.subject, row.split, row.motion)
    for clip in csv.DictReader(public_data("motion/cmu/clips.csv").read_text("utf-8").splitlines()):
        assert take_named(Path(clip["clip"])).fps == int(clip["capture_fps"])


@pytest.mark.parametrize(("source", "frames"), [("azure_kinect_csv", 1105), ("kinect_v2_csv", 1421)])
def test_public_kinect_tables_show_an_upright_person_facing_the_sensor(tmp_path, source, frames):
    command(public_data(f"formats/{source}"), "-o", tmp_path)
    clips = [load_skeletons(path) for path in (tmp_path / "recordings").iterdir()]
    assert sum(map(len, clips)) == frames
    for clip in clips:
        pose = np.nanmedian(clip.positions, axis=0)
        up = pose[NECK] - pose[L_ANKLE]
        assert up[1] > 0.7
        assert np.cross(pose[L_HIP] - pose[R_HIP], up)[2] < 0  # a mirror image would face away
        close(np.median(np.diff(clip.time_s)), 1 / 30, 0.002)
