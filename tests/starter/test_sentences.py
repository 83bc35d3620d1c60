"""A sentence is a care record: these hold for every language, motion, object, addition and alternative."""

import itertools
import re

import pytest

from roomscribe.bundle import Bundle
from roomscribe.describer import load_narrator
from roomscribe.language.phrases import Facts
from roomscribe_export.starter.recipe import CORPORA, sentence_rows, table
from roomscribe_export.training.language.narrator import language_members

# The words by which a reader would know each motion, in English and in German.
SIGNS = {
    "walk": ("walk|steps", r"\bgeht|zu gehen|Schritte|zu Fuß"),
    "sit_down": ("sits|to sit|sitting position", "setz|Platz|zum Sitzen"),
    "stand_up": ("stand|from sitting|feet", "steh|Stand|aus dem Sitzen|Füße"),
    "pick_up": ("floor", "Boden"),
    "lie_down": ("lies down|to lie|into a lying", "legt|hinzulegen|(zum|ins) Liegen"),
    "get_up": ("from (a )?lying", "aus dem Liegen|aus liegender"),
    "drink": ("drink|to the mouth", "[Tt]rink|Schluck|Mund"),
    "phone": (r"\bear\b|side of the head|uses a phone", "Ohr|Kopf|benutzt"),
    "wave": ("wav", "[Ww]ink"),
    "clap": ("clap", "[Kk]latsch"),
    "reach": (r"reach\w* out|extend", "(Arm|Hand) aus|Greifbewegung"),
    "stretch": ("stretch", r"streckt sich|dehn|\breck"),
    "sweep": ("sweep", "[Kk]ehr"),
    "wipe": ("wip", r"\b[Ww]isch"),
    "squat": ("squat", "[Hh]ock|Kniebeuge"),
    None: ("recognised|named", "erkannt|benannt"),
}

# The word for each object. A kettle stands for those that a home teaches.
THINGS = {
    "book": ("book", "Buch"),
    "bottle": ("bottle", "Flasche"),
    "broom": ("broom", "Besen"),
    "can": ("can", "Dose"),
    "carton": ("carton", "Getränkekarton"),
    "cloth": ("cloth", "Lappen"),
    "cup": ("cup", "Tasse"),
    "glass": ("glass", "Glas"),
    "phone": ("phone", "Telefon"),
    "remote": ("remote", "Fernbedienung"),
    "towel": ("towel", "Handtuch"),
    "kettle": ("kettle", "kettle"),
}

# Each fact, with the words that it may bring, and how they show.
FACTS = {
    "slow": (True, ("slowly", "langsam")),
    "seated": (True, ("while seated", "im Sitzen")),
    "metres": (4.2, (", covering about 4 metres", ", etwa 4 Meter weit")),
    "seconds": (25.0, ("for about 25 seconds", "etwa 25 Sekunden lang")),
}

# Every other word that may be said. None is an object, a sex, a side or a manner.
NEUTRAL = (
    """a again an and arm arms as at be clap clapping claps comes control could down drink drinking drinks ear
    extend extends feet floor from gesture get gets getting gives go goes hand hands has head hold holding
    holds if in into is keeps lie lies lower lowers lying make makes motion mouth movement moves named not of
    out person position raise raises reach reaches reaching recognised rise rises room seems side sit sits
    sitting some squat squats squatting stand standing stands steps straightens stretch stretches stretching
    strokes sweep sweeping sweeps take takes that the their themselves to towards unrecognised up uses walk
    walking walks wave waves waving way wipe wipes wiping with""",
    """Arm Arme Bewegung Bewegungen Boden Fuß Füße Geste Greifbewegung Haltung Hand Hocke Hände Kehrbewegung
    Kehren Klatschbewegung Klatschen Kniebeuge Kopf Liegen Mund Ohr Person Platz Richtung Schluck Schritte
    Sitzen Stand Trinkbewegung Trinken Weise Winkbewegung Winken Wischbewegung Wischen Zimmer am an ans auf
    aufzurichten aufzustehen aus auszustrecken begibt beim benannt benutzt bewegen bewegt dehnen dehnt dem den
    der die ein eine einem einen einer einige erheben erhebt erkannt erkannte führt gehen geht greifen greift
    halten hat heben hebt hin hinzuhocken hinzulegen hinzusetzen hoch hockt hält im in ins ist kann kehrende
    kehrt klatschen klatscht kommen kommt legt liegender machen macht mit nehmen nicht nieder nimmt recken
    reckt richtet scheint seitlich senken senkt setzt sich steht streckt trinkt und unterwegs werden wie
    wieder winken winkende winkt wird wischende wischt zu zum""",
)
OPENINGS, HEDGES = ("a person ", "eine Person "), ("a person seems to ", "eine Person scheint ")


@pytest.fixture(scope="module")
def trained():
    return Bundle("sentences", language_members(sentence_rows()))


@pytest.fixture(params=enumerate(CORPORA), ids=CORPORA)
def language(request, trained):
    column, code = request.param
    return column, load_narrator(trained, code), table(CORPORA[code])


def test_nothing_is_claimed_but_what_was_recognised_seen_and_measured(language):
    column, narrator, _ = language
    neutral = set(NEUTRAL[column].split())
    subsets = [names for count in range(5) for names in itertools.combinations(FACTS, count)]
    for motion, thing, doubtful in itertools.product(SIGNS, [None, *THINGS], (False, True)):
        bare = set()
        for true in subsets:
            facts = Facts(**{name: FACTS[name][0] for name in true})
            for sentence in narrator.sentences(motion, thing, 100, facts, doubtful):
                for name in true:
                    sentence = re.sub(f" ?{FACTS[name][1][column]}", "", sentence, count=1)
                bare.add(sentence)
        for sentence in bare:
            assert sentence.startswith(OPENINGS[column])
            assert sentence.startswith(HEDGES[column]) == (doubtful and motion is not None), sentence
            assert not re.search(r"[{}]|  | ,|[ ,]$", sentence), sentence
            assert set(re.findall(r"\w+", sentence)) - neutral == (
                {THINGS[thing][column]} if thing else set()
            )
            shown = [name for name, signs in SIGNS.items() if re.search(signs[column], sentence)]
            assert shown == [motion], sentence


def test_the_plainest_wording_is_the_best(language):
    _, narrator, lines = language
    for line in lines:
        if line["weight"] == "8":
            plain = re.sub(r" \{\w+\}", "", line["sentence"])
            assert narrator.sentences(line["motion"], line["object"] or None)[0] == plain


def test_neighbours_are_named_without_claiming_either(language):
    column, narrator, _ = language
    opening = ("a person makes an unfamiliar movement", "eine Person macht eine unbekannte Bewegung")[column]
    motions = [motion for motion in SIGNS if motion]
    for neighbours in [*itertools.permutations(motions, 1), *itertools.permutations(motions, 2)]:
        sentence = narrator.phrases.unfamiliar(neighbours)
        assert sentence.startswith(opening)
        assert all(narrator.phrases.motions[motion] in sentence for motion in neighbours)
        assert not set(re.findall(r"\w+", sentence)) & {words[column] for words in THINGS.values()}


def test_every_taught_motion_and_object_has_words_and_no_other_has(language):
    _, narrator, lines = language
    taught = {row["motion"] for row in table("names.csv") + table("cmu_spans.csv")} - {"", "background"}
    assert taught == {line["motion"] for line in lines} - {""} == {m or "unrecognised" for m in SIGNS}
    assert set(narrator.phrases.objects) == set(THINGS) - {"kettle"}


def test_the_installed_starter_speaks_these_corpora(trained):
    for code, motion in itertools.product(CORPORA, SIGNS):
        installed, fresh = (load_narrator(bundle, code) for bundle in (Bundle.read(), trained))
        assert installed.sentences(motion, "cup") == fresh.sentences(motion, "cup")
        assert installed.phrases == fresh.phrases
