import json

import numpy as np
import pytest

from roomscribe.errors import InputError
from roomscribe.sources.skeleton_files import load_skeletons, save_skeletons
from roomscribe_export.datasets.corrections import add_events
from roomscribe_export.datasets.labels import read_labels
from tests.sources.recordings import fidgeting

LONG = fidgeting(3000)  # three blocks


def add(folder, spans, motion="sit_down", saved=lambda text: text.encode()):
    save_skeletons(folder / "a.npz", LONG)
    events = (
        {"recording": str(folder / "a.npz"), "start_s": a, "end_s": b, "motion": motion} for a, b in spans
    )
    text = "".join(json.dumps({"data": event}, ensure_ascii=False) + "\n" for event in events)
    (folder / "events").write_bytes(saved(text))
    add_events(folder / "events", folder / "set", "ann")
    return read_labels(folder / "set")


def test_events_in_any_order_get_their_frames_across_blocks(tmp_path):
    spans = [(90, 200), (30, 70), (1, 2), (34, 34.2)]
    for row, span in zip(add(tmp_path, spans), spans, strict=True):
        np.testing.assert_array_equal(load_skeletons(row.recording).positions, LONG.between(*span).positions)


def test_a_file_as_people_save_it_reads_the_same(tmp_path):
    rows = add(
        tmp_path,
        [(1, 2), (3, 4)],
        "Cafe\u0301",
        lambda text: f"```json\n{text}```".replace("\n", "\r").encode(),
    )
    assert [row.motion for row in rows] == ["caf\u00e9"] * 2


def test_another_encoding_does_not_become_a_motions_name(tmp_path):
    with pytest.raises(InputError, match="not UTF-8"):
        add(tmp_path, [(1, 2)], "café", lambda text: text.encode("cp1252"))


def test_an_event_after_the_end_is_named(tmp_path):
    with pytest.raises(InputError, match=r"line 2: .* shows nobody"):
        add(tmp_path, [(1, 2), (500, 501)])
