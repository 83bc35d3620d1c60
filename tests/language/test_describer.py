"""From an action to its sentences: doubt, measurements, objects, neighbours and the language."""

import numpy as np
import pytest

from roomscribe import frames as joint
from roomscribe.bundle import Bundle
from roomscribe.describer import Describer
from roomscribe.errors import InputError
from roomscribe.motion.body import RATE_HZ, REST, Movement
from roomscribe.motion.follower import Action
from roomscribe.motion.model import Recognition
from roomscribe_export.datasets.labels import read_labels, write_labels
from roomscribe_export.training.language.narrator import language_members
from roomscribe_export.vision import objects

STARTER = Bundle.read()
SEATED = {joint.L_KNEE: (0, 0, 1), joint.R_KNEE: (0, 0, 1)}
SQUATTING = dict.fromkeys(SEATED, (0, 0.28, 0.96)) | dict.fromkeys(
    (joint.L_ANKLE, joint.R_ANKLE), (0, -0.8, -0.6)
)


def movement(seconds=3, speed=0.0, pose=None):
    steps = round(seconds * RATE_HZ)
    bones, shift = np.tile(REST, (steps, 1, 1)), np.zeros((steps, 3), np.float32)
    shift[:, 2] = speed / RATE_HZ
    for bone, direction in (pose or {}).items():
        bones[:, bone] = direction
    return Movement(bones, shift)


def said(motion, moving=None, held=None, sure=0.95, seconds=None, language="en", bundle=STARTER, near=None):
    moving = movement() if moving is None else moving
    recognition = Recognition(((motion, sure),), near is None, near or ())
    action = Action(5.0, 5.0 + (seconds or len(moving) / RATE_HZ), recognition, moving)
    description = Describer(bundle, language).describe(action, 1, held, None)
    return [description.sentence, *description.alternatives]


def own_bundle(folder, *lines):
    (folder / "labels.csv").write_text("\n".join(lines), "utf-8")
    return Bundle("own", language_members(read_labels(folder)), "own.bundle")


@pytest.mark.parametrize(
    ("motion", "moving", "predicate"),
    [
        ("walk", movement(1, 1.0), "walks"),
        ("walk", movement(4, 1.0), "walks, covering about 4 metres"),
        ("walk", movement(20, 0.25), "walks slowly for about 20 seconds, covering about 5 metres"),
        ("walk", Movement.join([movement(1.5, 1.0), movement(4)]), "walks"),  # a pause is no slowness
        ("drink", movement(pose=SEATED), "makes a drinking motion while seated"),
        ("drink", movement(pose=SQUATTING), "makes a drinking motion"),
        ("drink", Movement.join([movement(pose=SEATED), movement()]), "makes a drinking motion"),
        ("sit_down", movement(1 / RATE_HZ, pose=SEATED), "sits down"),
    ],
)
def test_what_was_measured_is_added(motion, moving, predicate):
    assert said(motion, moving)[0] == f"a person {predicate}"


def test_of_a_long_action_only_the_duration_is_known():
    assert said("walk", movement(60, 0.2), seconds=300)[0] == "a person walks for about 5 minutes"


def test_a_gap_in_the_recording_is_not_time_spent_waving():
    assert said("wave", movement(4), seconds=50)[0] == "a person waves"


def test_doubt_shows_in_every_alternative():
    sentences = said("drink", held="cup", sure=0.5)
    assert sentences[0] == "a person seems to make a drinking motion, holding a cup"
    assert all(sentence.startswith("a person seems to ") for sentence in sentences)


@pytest.mark.parametrize("thing", objects._CLASSES)
def test_every_object_that_vision_names_reaches_the_sentence(thing):
    assert f"a {thing}" in said("wave", held=thing)[0]
    assert f"a {thing}" in said("wave", held=thing, near=("walk",))[0]


def test_an_unrecognised_motion_is_placed_by_its_neighbours():
    unfamiliar = "a person makes an unfamiliar movement, "
    assert said("wave", near=("walk", "pick_up"))[0] == f"{unfamiliar}somewhere between walking and bending"
    assert said("wave", near=("tennis_serve",))[0] == f'{unfamiliar}a little like "tennis serve"'
    assert said("wave", near=())[0] == "a person makes a movement that is not recognised"


@pytest.mark.parametrize("language", ["de", "de-at"])
def test_the_starter_speaks_german(language):
    sentence = said("drink", movement(pose=SEATED), "cup", language=language)[0]
    assert sentence == "eine Person trinkt im Sitzen aus einer Tasse"


def test_a_missing_language_is_refused_by_name():
    with pytest.raises(InputError, match=r"starter\.bundle: .* language 'fr', only in en, de"):
        Describer(STARTER, "fr")


@pytest.mark.parametrize("code", ["", "FR", "fr_BE"])
def test_an_own_corpus_is_spoken_by_default_and_gets_no_english(tmp_path, code):
    bundle = own_bundle(tmp_path, "motion,sentence,language", f"walk,Quelqu'un marche.,{code}")
    assert said("walk", movement(30, 1.0), bundle=bundle) == ["Quelqu'un marche."]
    assert said("walk", held="tasse", sure=0.5, bundle=bundle) == ["Quelqu'un marche (tasse). (?)"]
    with pytest.raises(InputError, match=r"own\.bundle: .* 'de'"):
        Describer(bundle, "de")


def test_plain_sentences_are_hedged_too(tmp_path):
    bundle = own_bundle(tmp_path, "motion", "pick_up_and_throw", "a07")
    assert said("pick_up_and_throw", sure=0.5, bundle=bundle) == [
        "a person seems to pick something up and throw something"
    ]
    assert said("a07", sure=0.5, bundle=bundle) == ['a person seems to do the activity "a07"']


def test_a_motion_without_words_in_one_language_is_still_said(tmp_path):
    lines = "walk,a person walks,", "walk,jemand geht,de", "wave,a person waves a hand,"
    bundle = own_bundle(tmp_path, "motion,sentence,language", *lines)
    assert [said(m, language="de", bundle=bundle) for m in ("walk", "wave")] == [
        ["jemand geht"],
        ["a person waves"],
    ]


def test_language_and_wording_survive_being_written_again(tmp_path):
    own_bundle(tmp_path, "motion,object,sentence,Language,Wording", ",cup,einer Tasse,DE,Name")
    rows = read_labels(tmp_path)
    write_labels(tmp_path, rows)
    assert read_labels(tmp_path) == rows
    assert (rows[0].language, rows[0].wording) == ("de", "name")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("walk,,geht,German,", "'German' is not a code"),
        ("walk,,walks {slowley},,", r"cannot have \{slowley\}; it may have: slowly"),
        (",,far,,metres", r"needs \{number\}"),
        ("walk,,slowly,,slowly", "may name none"),
        ("walk,,walking,,nmae", "unknown wording"),
        (",,walking,,name", "either a motion or an object"),
        ("walk,cup,seems to,,doubtful", "no object"),
        ("walk,,,,name", "needs a sentence"),
    ],
)
def test_a_row_that_would_be_misread_is_refused(tmp_path, line, cause):
    with pytest.raises(InputError, match=rf"labels\.csv.*line 2.*{cause}"):
        own_bundle(tmp_path, "motion,object,sentence,language,wording", line)
