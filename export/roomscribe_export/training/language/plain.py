"""Makes a plain English sentence from the names of a motion and an object, where nobody wrote one."""

from __future__ import annotations

import re

from roomscribe.events import UNRECOGNISED


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Verbs that want an object, and get "something" when they have none.
_TRANSITIVE = _words(
    """adjust apply brush carry catch check chop close comb cut drop dry empty fill flip fold grab grasp hang
    hold insert lift lower mix open peel pick pour press pull push put raise remove rinse rotate rub scoop
    scrape shake sharpen squeeze stir swing take throw toss touch use wash wear wipe"""
)
# Verbs that may take an object.
_EITHER = _words("clap clean climb cook draw drink eat kick move punch read stretch sweep turn wave write")
_INTRANSITIVE = _words(
    """bend bow box cheer cough crawl crouch dance dress enter exercise fall get go hammer hop jog jump
    kneel lean leave lie limp nod point reach relax rest rise roll run shuffle sit sleep sneak sneeze squat
    stagger stand step stoop stumble talk type undress walk"""
)
_VERBS = _TRANSITIVE | _EITHER | _INTRANSITIVE
_PARTICLES = _words("away down in off on out over up")
_ADVERBS = _words(
    "around back backward backwards fast forward forwards high low quickly seated sideways slowly still"
)
_BODY = _words("arm arms body face feet foot hair hand hands head knee knees leg legs mouth nose teeth")
_UNCOUNTED = _words("coffee food hair medicine milk paper tea water")
_PREPOSITIONS = {"drink": "from", "reach": "for"}
_IDIOMS = {
    UNRECOGNISED: "makes a movement that is not recognised",
    "other": "does something else",
    "phone": "makes a call",
    "put": "puts something in place",
    "relax_seated": "relaxes while seated",
    "talk_seated": "talks while seated",
    "turn_off": "turns something off",
    "turn_on": "turns something on",
}

# For an English corpus that has no templates of its own.
PLAIN_TEMPLATES = {
    "slowly": "slowly",
    "seated": "while seated",
    "metres": ", covering about {number} metres",
    "seconds": "for about {number} seconds",
    "minutes": "for about {number} minutes",
    "holding": "{sentence}, holding {object}",
    "object": "the {name}",
    "near": "a person makes an unfamiliar movement, a little like {first}",
    "between": "a person makes an unfamiliar movement, somewhere between {first} and {second}",
}


def plain_sentence(motion: str, object: str | None = None) -> str:
    """Reads `sit_down`, `SitDown` and `sit-down` alike. A name that it cannot parse is quoted, not bent."""
    name = _split(motion)
    thing = f"the {' '.join(_split(object))}" if object else None
    clauses = [_clause(part.split(), thing) for part in " ".join(name).split(" and ")]
    if "_".join(name) in _IDIOMS:
        predicate = _IDIOMS["_".join(name)]
    elif all(clauses):
        predicate = " and ".join(filter(None, clauses))
    else:
        predicate = f'does the activity "{" ".join(name) or motion}"'
    if thing and thing not in predicate:
        predicate += f", with {thing}"
    return f"a person {predicate}"


def hedged(sentence: str) -> str | None:
    """ "a person walks" as "a person seems to walk". None unless it begins so, with verbs that are known."""
    found = re.fullmatch(r"([Aa] person) (\w+)(.*)", sentence)
    if not found or found[2] not in _BASE_FORMS:
        return None
    rest = re.sub(r"(?<= and )\w+", lambda word: _BASE_FORMS.get(word[0], word[0]), found[3])
    return f"{found[1]} seems to {_BASE_FORMS[found[2]]}{rest}"


def _split(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def _clause(name: list[str], thing: str | None) -> str | None:
    """Parses: a verb, perhaps a particle, then nothing, adverbs or a noun."""
    verb = _verb(name[0]) if name else None
    if verb is None:
        return None
    head, rest = _third_person(verb), name[1:]
    particle = [rest.pop(0)] if rest and rest[0] in _PARTICLES else []
    if _ADVERBS.issuperset(rest):
        if thing and verb in _PREPOSITIONS:
            return " ".join([head, *particle, *rest, _PREPOSITIONS[verb], thing])
        if verb in _TRANSITIVE:
            return " ".join([head, thing or "something", *particle, *rest])
        return " ".join([head, *particle, *rest])
    noun = _noun_phrase(rest)
    return " ".join([head, *particle, noun]) if noun and verb in _TRANSITIVE | _EITHER else None


def _third_person(verb: str) -> str:
    return re.sub("(?<=[^aeiou])y$", "ie", verb) + ("es" if re.search("(s|sh|ch|x|o)$", verb) else "s")


_BASE_FORMS = {_third_person(verb): verb for verb in _VERBS | {"do", "make"}}


def _verb(word: str) -> str | None:
    """The known verb of which `word` is the plain or the -ing form."""
    stem = word.removesuffix("ing")
    forms = [word] if stem == word else [word, stem, stem + "e", stem[:-1], stem[:-1] + "ie"]
    return next((form for form in forms if form in _VERBS), None)


def _noun_phrase(words: list[str]) -> str | None:
    if len(words) == 2 and words[0] in ("a", "an", "the", "both", "one"):
        return " ".join(words)
    if len(words) > 1 or not words[0].isalpha() or words[0] in ("left", "right"):
        return None
    noun = words[0]
    if noun in _BODY:
        return f"the {noun}"
    if noun in _UNCOUNTED or re.search("[^s]s$", noun):
        return noun
    return f"an {noun}" if noun[0] in "aeiou" or noun == "x" else f"a {noun}"
