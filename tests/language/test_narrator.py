import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from roomscribe.bundle import Bundle, pack
from roomscribe.errors import InputError
from roomscribe.language.model import END, LanguageModel
from roomscribe.language.narrator import Narrator
from roomscribe_export.datasets.labels import Row, read_labels
from roomscribe_export.evaluation.language import LanguageScore, score_language
from roomscribe_export.training.language.narrator import Utterance, train_language
from tests.needs import public_data

NOT_RECOGNISED = ("a person makes a movement that is not recognised",)

corpora = st.lists(
    st.builds(
        Utterance,
        st.sampled_from(["walk", "drink"]),
        st.sampled_from([None, "cup"]),
        st.lists(st.sampled_from("abc"), min_size=1, max_size=6).map(" ".join),
    ),
    min_size=1,
    max_size=20,
)


def narrator(*utterances):
    return Narrator(train_language([Utterance(*utterance) for utterance in utterances]))


@given(corpora)
def test_it_says_all_that_was_written_for_a_pair_and_nothing_else_in_order_of_probability(corpus):
    model = train_language(corpus)
    speaker, pair = Narrator(model), (corpus[0].motion, corpus[0].object)
    next_words = speaker.next_words(*pair)

    def probability(sentence):
        words = (*map(model.words.index, sentence.split()), END)
        return math.prod(next_words(words[:place])[word] for place, word in enumerate(words))

    said = speaker.sentences(*pair, count=100)
    assert sorted(said) == sorted({u.sentence for u in corpus if (u.motion, u.object) == pair})
    probabilities = [probability(sentence) for sentence in said]
    assert sum(probabilities) == pytest.approx(1)
    assert probabilities == pytest.approx(sorted(probabilities, reverse=True))


@given(corpora)
def test_training_does_not_depend_on_the_order_of_the_rows(corpus):
    assert pack("language", train_language(corpus)) == pack("language", train_language(corpus[::-1]))


@pytest.mark.parametrize("short", ["a person drinks", "a person sips"])
def test_a_long_sentence_wins_if_it_is_the_usual_one(short):
    long = "a person drinks from the cup that stands on the table by the window"
    speaker = narrator(*[("drink", "cup", long)] * 3, *[("drink", "cup", short)] * 2)
    assert speaker.sentences("drink", "cup") == (long, short)


def test_it_says_less_rather_than_guess():
    speaker = narrator(("drink", "cup", "a person drinks from a cup"), ("read", "book", "a book is read"))
    assert speaker.sentences("drink") == ("a person drinks",)
    assert speaker.sentences("drink", "book") == ("a person drinks, holding the book",)
    assert speaker.sentences("juggle") == speaker.sentences(None) == NOT_RECOGNISED


KITCHEN = [
    *(
        ("take", thing, f"take the {word} out")
        for thing, word in [("cup", "mug"), ("pan", "wok"), ("lid", "lid")]
    ),
    *(("wash", thing, f"rinse the {word}") for thing, word in [("cup", "mug"), ("pan", "wok")]),
]


def test_a_pair_that_was_never_seen_is_worded_by_analogy():
    speaker = narrator(*KITCHEN, ("wash", "cup", "scrub the wok and the mug"), *KITCHEN)
    assert speaker.sentences("wash", "lid", count=9) == ("rinse the lid",)
    assert speaker.sentences("wash", "kettle") == ("a person washes something (kettle)",)


def test_an_analogy_never_displaces_the_only_written_sentence():
    speaker = narrator(*KITCHEN * 20, ("wash", "lid", "wipe it clean"))
    assert speaker.sentences("wash", "lid") == ("wipe it clean", "rinse the lid")


def test_a_motion_with_words_of_its_own_lends_itself_to_no_other_object():
    speaker = narrator(*KITCHEN, ("wash", None, "rub the hands"))
    assert speaker.sentences("wash", "lid") == ("rub the hands (lid)",)


def test_a_made_sentence_gives_way_to_a_written_one():
    speaker = narrator(*[("walk",)] * 9, ("walk", None, "someone strolls"), ("sit_down", None, " "))
    assert speaker.sentences("walk") == ("someone strolls",)
    assert speaker.sentences("sit_down", count=0) == ("a person sits down",)


def test_no_data_still_words_an_unrecognised_motion():
    assert narrator().sentences(None) == NOT_RECOGNISED


def test_a_bundle_keeps_the_wording_as_it_was_written(tmp_path):
    model = train_language(
        [Utterance("drink", "cup", "Jemand  trinkt, gemütlich."), Utterance("unrecognised", None, "Unklar.")]
    )
    Bundle("test", pack("language", model)).write(tmp_path / "test.bundle")
    speaker = Narrator(Bundle.read(tmp_path / "test.bundle").load("language", LanguageModel))
    assert speaker.sentences("drink", "cup") == ("Jemand trinkt, gemütlich.",)
    assert speaker.sentences(None) == ("Unklar.",)


def test_a_flood_of_wordings_keeps_the_commonest():
    speaker = narrator(*(("walk", None, f"way {n}") for n in [*range(1500), 1499]))
    assert speaker.sentences("walk")[0] == "way 1499"
    assert len(speaker.sentences("walk", count=2000)) == 1000


def test_an_endless_vocabulary_is_refused():
    with pytest.raises(InputError, match="different words"):
        narrator(*(("walk", None, " ".join(f"w{n}x{m}" for m in range(200))) for n in range(251)))


def test_an_endless_sentence_is_refused():
    with pytest.raises(InputError, match="walk has 201 words"):
        narrator(("walk", None, "on " * 201))


def test_the_score_counts_language_only_test_rows(tmp_path):
    speaker = narrator(*[("walk", None, "walks")] * 3, ("walk", None, "strolls"))
    rows = [Row(None, "", None, None, "walk", None, s, "test", 0) for s in ("walks", "strolls", "x", "y")]
    others = [
        Row(None, "", None, None, "walk", None, "walks", "train", 0),
        Row(tmp_path, "", None, None, "walk", None, "walks", "test", 0),
    ]
    assert score_language(speaker, rows + others) == LanguageScore(4, 0.25, 0.5)
    assert score_language(speaker, others) is None


def test_it_words_kitchen_actions_about_as_well_as_a_lookup_table():
    rows = read_labels(public_data("language/epic"))
    score = score_language(
        narrator(*((r.motion, r.object, r.sentence) for r in rows if r.split != "test")), rows
    )
    assert score.exact_best == pytest.approx(0.417, abs=0.01)
    assert score.exact_five_best >= 0.68
