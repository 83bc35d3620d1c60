from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from roomscribe.errors import InputError
from roomscribe_export.datasets.labels import Row, add_labels, read_labels, write_labels
from tests.needs import public_data
from tests.sources.recordings import SPREADSHEETS

CLEAN = """recording,subject,start_s,end_s,motion,object,sentence,split
recordings/a.npz,7,1.25,3.125,drink,tea_cup,"a person sips, then stops",train
recordings/a.npz,7,,,sit_down,,,test
,,,,,,a person drinks a café au lait,
"""


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "recordings").mkdir()
    (tmp_path / "recordings/a.npz").touch()
    return tmp_path


def expected(folder):
    recording = folder / "recordings/a.npz"
    return [
        Row(recording, "7", 1.25, 3.125, "drink", "tea_cup", "a person sips, then stops", "train", 0),
        Row(recording, "7", None, None, "sit_down", None, None, "test", 0),
        Row(None, "", None, None, None, None, "a person drinks a café au lait", "", 0),
    ]


def read(folder, text=None):
    if text is not None:
        (folder / "labels.csv").write_bytes(text.encode())
    return [replace(row, line=0) for row in read_labels(folder)]


@pytest.mark.parametrize("way", SPREADSHEETS)
def test_a_spreadsheet_changes_nothing(folder, way):
    assert read(folder, SPREADSHEETS[way](CLEAN)) == expected(folder)


def test_names_as_people_type_them(folder):
    text = CLEAN.replace("sit_down", " Sit Down").replace("tea_cup", "Tea-Cup").replace("test", "Test ")
    text = text.replace("recordings/", ".\\recordings\\").replace("start_s", "Start (s)")
    assert read(folder, text.replace(",7,", ",7.00,")) == expected(folder)


def test_columns_may_be_absent_or_added(folder):
    assert read(folder, "notes,motion\nblurred,wave\n") == [
        Row(None, "", None, None, "wave", None, None, "", 0)
    ]


def test_lines_count_titles_gaps_and_line_breaks_in_cells(folder):
    read(folder, 'Ward 3\nmotion,sentence\n\nwave,"a person\nwaves"\nclap,\n')
    assert [row.line for row in read_labels(folder)] == [4, 6]


@pytest.mark.parametrize(
    ("text", "start_s"),
    [
        ("motion;start_s\nwave;1,250", 1.25),
        ("motion;start_s\n;s\nwave;1,25 s", 1.25),
        ("motion,start_s\nwave,\uff11\uff0e\uff15", 1.5),  # full-width
        ("motion,start_s\nwave,1.250", 1.25),
        ("motion;start_s\nwave;1.250\nclap;2.5", 1.25),
        ("motion;start_s\nwave;1.250,5", 1250.5),
        ('motion,start_s\nwave,"1,250.5"', 1250.5),
    ],
)
def test_numbers_that_leave_no_doubt(folder, text, start_s):
    assert read(folder, text)[0].start_s == start_s


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("split", "spilt", "line 1: unknown column 'spilt'; did you mean split"),
        ("start_s", "start_time", "did you mean start_s"),
        ("motion,object,sentence", "what,object,text", "needs a header with a motion or a sentence"),
        ("a.npz,7,,", "b.npz,7,,", "line 3: the recording recordings/b.npz does not exist"),
        ("3.125", "1", r"line 2: end_s \(1.0\) is not after start_s"),
        ("3.125", "0:03", "line 2: end_s is '0:03', which is not a number"),
        ("3.125", "inf", "line 2: .* finite"),
        ("3.125", '"3,125"', "line 2: .* ambiguous: write 3125 or 3.125"),
        ("sips", "\x1b[32msips", "line 2: holds the control character"),
        ("sit_down", "", "line 3: a row needs a motion or a sentence"),
        ('"', "", "line 2: has more cells .* double quotes"),
        ('stops"', "stops", "line 2: a double quote"),
        *[
            ("test", typo, "line 3: .* would be trained on")
            for typo in ("tset", "tst", "Testing", "te", "teat")
        ],
        (CLEAN.partition("\n")[2], "", "no rows"),
    ],
)
def test_bad_labels_name_their_cause(folder, old, new, cause):
    with pytest.raises(InputError, match=rf"labels\.csv.*{cause}"):
        read(folder, CLEAN.replace(old, new))


def test_what_is_not_a_data_set(folder):
    for path, cause in (
        (folder, "no labels"),
        (folder / "x", "no such"),
        (folder / "recordings/a.npz", "a file"),
    ):
        with pytest.raises(InputError, match=cause):
            read_labels(path)


def test_labels_under_another_name_are_pointed_out(folder):
    (folder / "Labels.xlsx").touch()
    with pytest.raises(InputError, match=r"save Labels\.xlsx under that name"):
        read_labels(folder)


def test_written_labels_are_clean(folder):
    write_labels(folder, expected(folder))
    assert (folder / "labels.csv").read_text("utf-8") == CLEAN


@given(sentence=st.text("ab =+-@'\",;é", min_size=1).map(lambda text: " ".join(text.split())).filter(bool))
def test_any_sentence_comes_back_and_is_never_a_formula(tmp_path_factory, sentence):
    folder = tmp_path_factory.getbasetemp()
    rows = [Row(None, "", -0.5, 1e-7, None, None, sentence, "train", 0)]
    write_labels(folder, rows)
    assert read(folder) == rows
    cell = (folder / "labels.csv").read_text("utf-8").partition("1e-07,,,")[2]
    assert cell.lstrip('"')[0] not in "=+-@" or sentence.startswith('"')


@pytest.mark.parametrize("way", SPREADSHEETS)
def test_adding_rows_keeps_what_was_typed(folder, way):
    text, new = SPREADSHEETS[way](CLEAN), replace(expected(folder)[0], start_s=2.375)
    read(folder, text)
    add_labels(folder, [new])
    assert (folder / "labels.csv").read_bytes().startswith(text.encode())
    assert read(folder) == [*expected(folder), new]


def test_adding_rows_adds_the_columns_that_they_need(folder):
    old = read(folder, "Motion;Notes\nwave;left hand\n")
    add_labels(folder, expected(folder))
    assert read(folder) == old + expected(folder)
    assert "\nwave;left hand\n" in (folder / "labels.csv").read_text("utf-8")


def test_public_labels():
    rows = read_labels(public_data("motion/utkinect"))
    assert (len(rows), len({row.recording for row in rows})) == (199, 20)
