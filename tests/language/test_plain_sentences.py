import pytest
from hypothesis import given
from hypothesis import strategies as st

from roomscribe_export.training.language.plain import plain_sentence


@pytest.mark.parametrize(
    ("motion", "thing", "predicate"),
    [
        ("walk", None, "walks"),
        ("sit_down", None, "sits down"),
        ("SitDown", None, "sits down"),
        ("lying-down", None, "lies down"),
        ("Waving", None, "waves"),
        ("carry", None, "carries something"),
        ("empty", "bowl", "empties the bowl"),
        ("punch", None, "punches"),
        ("pick_up", None, "picks something up"),
        ("pick_up", "pill_box", "picks the pill box up"),
        ("pick_up_and_throw", None, "picks something up and throws something"),
        ("drink", "cup", "drinks from the cup"),
        ("walk", "cup", "walks, with the cup"),
        ("brush_teeth", None, "brushes the teeth"),
        ("take_umbrella", None, "takes an umbrella"),
        ("put_on_cap", None, "puts on a cap"),
        ("wave_both_hands", None, "waves both hands"),
        ("kick_sideways", None, "kicks sideways"),
        ("phone", None, "makes a call"),
        ("tennis_serve", None, 'does the activity "tennis serve"'),
        ("walk_dog", None, 'does the activity "walk dog"'),
        ("a07", None, 'does the activity "a07"'),
    ],
)
def test_names_become_sentences(motion, thing, predicate):
    assert plain_sentence(motion, thing) == f"a person {predicate}"


@given(st.text(min_size=1) | st.sampled_from(["and", "walk_and", "ing", "_"]), st.none() | st.text())
def test_any_name_gives_a_sentence(motion, thing):
    words = plain_sentence(motion, thing).split()
    assert words[:2] == ["a", "person"]
    assert words[2].endswith("s")
