import shutil
from dataclasses import replace

import cv2
import numpy as np
import pytest

from roomscribe.bundle import CARD, Bundle
from roomscribe.errors import InputError
from roomscribe.language.model import LanguageModel
from roomscribe.language.narrator import Narrator
from roomscribe.perception.objects.model import NETWORK
from roomscribe.perception.objects.watcher import ObjectWatcher
from roomscribe.perception.runtime import open_session
from roomscribe_export.cli import main
from roomscribe_export.training.objects.lesson import Lesson
from roomscribe_export.training.objects.pictures import holds_pictures, list_pictures, read_pictures
from tests.objects.scenes import ELBOWS, WRISTS, album, network_members, pattern, room


def held(bundle, thing):
    watcher = ObjectWatcher(bundle, open_session)
    for time_s in (0, 0.3, 0.6):
        watcher.look(1, time_s, room(thing), WRISTS, ELBOWS)
    return watcher.held(1, 0, 1)


def narrator(bundle):
    return Narrator(bundle.load("language", LanguageModel))


@pytest.fixture(scope="module", params=["network", "sift", "both"])
def taught(request, tmp_path_factory):
    network_members()
    folder = tmp_path_factory.mktemp("home")
    pictures = album(folder / "things", **{"Pill Box": "stripes", "cup": "dots"})
    assert not main(
        ["train", str(pictures), "-o", str(folder / "home.bundle"), "--descriptor", request.param]
    )
    return Bundle.read(folder / "home.bundle")


def test_taught_objects_are_named_and_an_empty_hand_is_not_also_after_the_network_is_added(taught):
    things = [pattern("stripes", seed=9), pattern("dots", seed=9), None]
    for bundle in taught, replace(taught, members={**taught.members, **network_members()}):
        assert [held(bundle, thing) for thing in things] == ["pill_box", "cup", None]


def test_a_taught_object_reaches_the_sentence_and_the_rest_stays(taught):
    starter, said = Bundle.read(), narrator(taught).sentences
    assert said("drink", "pill_box") == tuple(f"{text}, holding the pill box" for text in said("drink"))
    for pair in starter.load("language", LanguageModel).pairs:
        assert said(*pair)[0] == narrator(starter).sentences(*pair)[0]
    assert all(
        taught.members[path] == data for path, data in starter.members.items() if path.startswith("motion")
    )


def test_teaching_again_replaces_the_objects_and_repeats_exactly(tmp_path):
    network_members()
    first = Lesson.learn([album(tmp_path / "a", 3, comb="stripes")], "sift").teach(Bundle.read())
    pictures = album(tmp_path / "b", 3, ball="dots", Nothing="stripes")
    second, again = (Lesson.learn([pictures], base=first).teach(first) for _ in range(2))
    assert second == again
    assert second.name.count("+objects") == 1
    assert [held(second, pattern(kind)) for kind in ("dots", "stripes")] == ["ball", None]
    assert b"`ball`" in second.members[CARD]
    assert b"`comb`" not in second.members[CARD]
    with pytest.raises(InputError, match="no longer holds"):
        held(
            Bundle("cut", {path: data for path, data in second.members.items() if NETWORK not in path}), None
        )


def test_pictures_train_beside_a_data_set(tmp_path):
    (tmp_path / "words").mkdir()
    (tmp_path / "words/labels.csv").write_text(
        "motion,object,sentence,language\nwave,flag,someone waves a flag,en\nwalk,,,\n"
    )
    folders = [str(tmp_path / "words"), str(album(tmp_path / "things", 3, flag="stripes"))]
    assert not main(["train", *folders, "-o", str(tmp_path / "b"), "--descriptor", "sift", "--name", "ours"])
    bundle = Bundle.read(tmp_path / "b")
    assert bundle.name == "ours"
    assert narrator(bundle).sentences("wave", "flag") == ("someone waves a flag",)
    assert narrator(bundle).sentences("walk", "flag") == ("a person walks, holding the flag",)


def test_a_folder_as_a_file_manager_leaves_it(tmp_path):
    things = album(tmp_path / "things", 3, **{"Pill-Box": "dots", "pill box": "dots"})
    (things / "empty").mkdir()
    (things / "Pill-Box/monday").mkdir()
    (things / "comb").symlink_to(album(tmp_path / "elsewhere", 3, comb="stripes") / "comb")
    cv2.imwrite(str(things / "Pill-Box/monday/IMG 1.JPG"), np.zeros((90, 300), np.uint8))
    for litter in (".DS_Store", "notes.txt", "Pill-Box/._0.png", "Pill-Box/Thumbs.db"):
        (things / litter).write_text("litter")
    shutil.copytree(things / "pill box", things / "__MACOSX/pill box")
    assert {name: len(own) for name, own in read_pictures([things]).items()} == {"comb": 3, "pill_box": 7}


def test_data_sets_and_frame_folders_are_not_pictures(tmp_path):
    for name in ("labels.csv", "camera.json"):
        folder = album(tmp_path / name, 1, color="dots")
        assert holds_pictures(folder)
        (folder / name).touch()
        assert not holds_pictures(folder)


@pytest.mark.parametrize(
    ("file", "content", "cause"),
    [
        ("cup/x.jpg", b"not a picture", r"x\.jpg: is damaged"),
        ("cup/x.jpg", b"", r"x\.jpg: the file is empty"),
        ("cup/x.HEIC", b"any", r"x\.HEIC: .* save it as JPEG"),
        ("cup/x.png", cv2.imencode(".png", pattern("dots", 8))[1].tobytes(), r"x\.png: is too small"),
        ("x.jpg", b"any", r"x\.jpg: must lie in a subfolder"),
        ("comb/x.jpg", b"any", "fewer than 3 pictures of comb"),
    ],
    ids=["damaged", "empty", "heic", "small", "loose", "few"],
)
def test_bad_pictures_are_named(tmp_path, file, content, cause):
    path = album(tmp_path, 3, cup="dots") / file
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(content)
    with pytest.raises(InputError, match=cause):
        read_pictures([tmp_path])


@pytest.mark.parametrize("side", [11_000, 30_000])
def test_a_picture_that_declares_too_many_pixels_is_refused_unread(tmp_path, side):
    jpeg = bytearray(cv2.imencode(".jpg", pattern("dots", 64))[1])
    at = jpeg.index(b"\xff\xc0") + 5
    jpeg[at : at + 4] = side.to_bytes(2, "big") * 2
    (album(tmp_path, 3, cup="dots") / "cup/x.jpg").write_bytes(jpeg)
    with pytest.raises(InputError, match=r"x\.jpg: has more than 120 megapixels"):
        read_pictures([tmp_path])


def test_empty_hands_alone_teach_nothing(tmp_path):
    with pytest.raises(InputError, match="no subfolder with pictures of an object"):
        list_pictures([album(tmp_path, nothing="dots")])
