"""The English words on which reading turns. Kin words and colours are the ontology's."""

import re

from loregraph.retrieval.words import BASE_FORMS, STOP_WORDS


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


FIRST_PERSON = words("i me my mine myself")
SECOND_PERSON = words("you your yours yourself thou thee thy")
THIRD_PERSON = {
    **dict.fromkeys(words("he him his himself"), "male"),
    **dict.fromkeys(words("she her hers herself"), "female"),
}
SUBJECT_PRONOUNS = words("he she i you")
POSSESSIVES = words("his her my your thy their our its")
ARTICLES = words("the a an this that some any every each another no")
PREPOSITIONS = words(
    "in on at to by of with over from for under into upon about toward towards near through beside "
    "behind between against without like across among around round past than unto within beyond"
)
BE = words("is are was were am be been being 's 'm 're")
HAVE = words("has have had having 've")
MODALS = words("will would shall should may might can could must 'll 'd ought ca wo")
NEGATIONS = words("not n't never no nor neither")
UNREAL = words(
    "if unless whether suppose supposing imagine imagined imagining wish wished wishes wishing "
    "hope hoped lest pretend pretended pretending dream dreamed dreamt fancy fancied"
)
FUNCTION_WORDS = (
    STOP_WORDS
    | PREPOSITIONS
    | ARTICLES
    | words(
        "oh ah o eh yes no not nor never yet well now just only all both such very too here thus "
        "perhaps however although though since until till once one two three many much most more "
        "must might dear poor old young little good please let come look see thank thanks why "
        "whatever whoever whenever everyone everybody everything someone somebody something nobody "
        "nothing anyone anybody anything none neither either still even also again soon later "
        "meanwhile instead besides indeed therefore thou thee thy ye hath hast art lo tis twas "
        "thence hence whence thereafter thereupon wherefore nevertheless behold "
        "hello hey okay ok alas hush goodbye good-bye good-night mon ma n't ca wo ai"
    )
)

SPEECH_VERBS = words(
    "said says saith asked asks replied replies answered answers cried cries exclaimed whispered "
    "whispers shouted shouts muttered mutters murmured murmurs called continued added adds "
    "remarked observed demanded inquired enquired queried declared explained agreed admitted "
    "protested retorted returned responded repeated suggested insisted announced snapped growled "
    "sighed laughed sobbed gasped groaned pleaded urged began interrupted told yelled screamed "
    "hissed stammered mumbled breathed offered warned spake spoke quoth rejoined resumed thought"
)
_PAST = words("had was were did rose put set let shut hath doth is has")

COURTESY = {
    **dict.fromkeys(words("mr mister monsieur m herr signor señor"), "mr"),
    **dict.fromkeys(words("mrs madam madame mme frau signora señora mistress"), "mrs"),
    **dict.fromkeys(words("miss mademoiselle mlle fräulein señorita"), "miss"),
    "ms": "ms",
}
"""Titles that say no more than a gender, each with the one that it is the same as."""
ABBREVIATIONS = {
    "dr": "doctor",
    "prof": "professor",
    "capt": "captain",
    "col": "colonel",
    "gen": "general",
    "lt": "lieutenant",
    "sgt": "sergeant",
    "rev": "reverend",
}
RANKS = frozenset(ABBREVIATIONS.values()) | words(
    "admiral major commander corporal inspector detective detective-inspector superintendent "
    "constable officer agent sheriff judge senator president governor mayor chancellor master "
    "nurse bishop abbot abbess cardinal pastor marshal chief elder magister archmage warden squire"
)
NOBILITY = words(
    "king queen prince princess emperor empress duke duchess earl count countess baron baroness "
    "viscount viscountess lord"
)

WEEKDAYS = words("monday tuesday wednesday thursday friday saturday sunday")
MONTHS = words(
    "january february march april may june july august september october november december"
)
NOT_NAMES = MONTHS | words(
    "esq christmas easter michaelmas god heaven "
    "heavens providence christ jesus bible chapter english french german spanish italian irish "
    "scottish scotch welsh british american canadian russian dutch belgian greek latin roman "
    "indian chinese japanese mexican creole european christian catholic protestant jewish "
    "englishman frenchman majesty highness grace lordship ladyship excellency honour honor dieu"
)
"""Capitalised, but no name when it stands alone."""
PARTICLES = words("de du van von der den la le al el ibn bin di da del ap")
PLACE_NOUNS = words(
    "street road lane avenue square place hall house court lodge cottage manor castle tower keep "
    "abbey park farm inn tavern hotel church temple school college academy bridge gate river lake "
    "sea ocean bay gulf island isle isles mountain mountains mount hill hills valley vale forest "
    "wood woods desert plain plains marsh moor city town village port harbour harbor station "
    "county kingdom coast cape pond path slope buildings gardens crescent yard office pass"
)
FACTION_NOUNS = words(
    "guild order company society club brotherhood sisterhood league legion army navy council "
    "clan tribe watch guard guards union alliance empire federation party regiment circle cult "
    "ministry committee gang band corps syndicate"
)
LOCATIVES = words("in at near through into across throughout within inside outside")
DIRECTIONS = words("to from toward towards of for reached left visit visited entered leave")
PEOPLE = {
    **dict.fromkeys(words("man boy gentleman lad fellow"), "male"),
    **dict.fromkeys(words("woman girl lady lass maid maiden widow damsel"), "female"),
    **dict.fromkeys(words("child stranger baby youth"), ""),
}
"""Nouns by which someone is mentioned with no name, each with its gender."""
SOMEONE = words(
    "someone somebody anyone anybody everyone everybody nobody person friend companion figure "
    "visitor guest prisoner witness lawyer teacher minister servant other latter former whoever"
)
"""Words for someone of any gender."""

_ONES = "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen"
_SMALL = f"{_ONES} sixteen seventeen eighteen nineteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_NUMBERS = {word: value for value, word in enumerate(_SMALL.split(), 1)}
_NUMBERS |= {word: 10 * value for value, word in enumerate(_TENS.split(), 2)}


def number(word: str) -> int | None:
    """Of "19", "forty-five" and "seven-and-twenty", up to 999."""
    if re.fullmatch(r"[0-9]{1,3}", word):
        return int(word)
    parts = [_NUMBERS.get(part, 0) for part in word.split("-") if part != "and"]
    is_compound = len(parts) == 2 and min(parts) < 10 and max(parts) >= 20
    return sum(parts) if all(parts) and (len(parts) == 1 or is_compound) else None


def looks_like_a_verb(word: str) -> bool:
    """In the past tense, as narrative mostly is."""
    is_regular = len(word) > 3 and word.endswith(("ed", "eth")) and not word.endswith("eed")
    return is_regular or word in BASE_FORMS or word in _PAST or word in SPEECH_VERBS


def forms_of(verb: str) -> tuple[str, ...]:
    """The present and the past: "dies" and "died"."""
    if verb == "slay":
        return "slays", "slew", "slain"
    return verb + ("es" if verb.endswith(("s", "sh")) else "s"), verb.removesuffix("e") + "ed"
