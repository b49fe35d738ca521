"""The small words of English on which reading turns. Predicates' phrases are the ontology's."""

from loregraph.reading.english import words
from loregraph.reading.saying import Tense

BE: dict[str, Tense] = {
    "is": "present",
    "are": "present",
    "remains": "present",
    "was": "past",
    "were": "past",
    "remained": "past",
}
DO: dict[str, Tense] = {"does": "present", "do": "present", "did": "past"}
HAVE: dict[str, Tense] = {"has": "past", "have": "past", "had": "earlier"}
ARTICLES = words("the a an")
DETERMINERS = ARTICLES | words("his her its their")
PRONOUNS = words("he she it")
PREPOSITIONS = words("in on at to by of with over from for under")
STOPS = words(". , ; : ! … — ( ) \" '")

ADVERBS = words(
    "still also now indeed certainly truly finally eventually later then herself himself itself "
    "actually really already always very first both officially formally originally"
)
"""They leave a statement standing. With any other, such as "almost", nothing is read."""
MANNERS = words(
    "peacefully suddenly quietly alone young childless unexpectedly bravely wisely justly well "
    "happily early late sometime somewhere"
)
EPITHETS = words(
    "only eldest elder oldest older youngest younger first second third last firstborn own "
    "beloved sworn bitter staunch loyal faithful close rightful current proud twin little"
)
"""They may come before a noun such as "daughter", as "adopted" and "false" may not."""
TITLES = words(
    "king queen prince princess lord lady sir dame duke duchess count countess baron baroness "
    "emperor empress captain general master"
)
SEASONS = words("spring summer autumn fall winter midsummer midwinter")
BEFORE_DATES = words("in on about around circa c before after between during")

CONJUNCTIONS = words("when because while although though where whereas")
JOINERS = words("and but yet after before since")
"""They can join names as well as clauses: "everyone but Aldren", "named after Aldren"."""
FORETELLING = words("when while after before")
"""After these, the present tense speaks of the future."""
OPENERS = words("so then now thus however meanwhile indeed still yes today")
"""They may come between the start of a clause and its subject."""
FRAMES = words("in on to for as inside among")
"""At the start of a sentence they may confine it to a play, or to someone's mind."""
NOT_FRAMES = words("fact truth end time")
KNOWING = words("know knows knew known")
AFTER_VALUES = STOPS | CONJUNCTIONS | words("and but yet again too")
AFTER_OBJECTS = (
    AFTER_VALUES
    | JOINERS
    | MANNERS
    | words("in on at for from until till during with without under aged as by near beneath")
)
"""What may follow an object. Any other word may be part of it: "Ravenmoor harbour"."""
NOT_IN_A_NOUN_PHRASE = PREPOSITIONS | DETERMINERS | AFTER_OBJECTS | words("who that which like not")

UNREAL = words(
    "if unless whether suppose supposing imagine imagined imagining wish wished wishes wishing "
    "hope hoped hopes hoping pray prayed lest assuming assume provided either neither nor"
)
HEARSAY = words(
    "say says said saying tell tells told claim claims claimed claiming rumour rumours rumoured "
    "rumor rumors rumored legend legends myth myths tale tales story stories song songs ballad "
    "ballads gossip believe believes believed believing belief think thinks thought thinking "
    "according supposedly allegedly reportedly reputedly apparently presumably perhaps maybe "
    "possibly probably insist insists insisted swear swears swore whisper whispers whispered "
    "heard hear hears sing sings sang dream dreams dreamed dreamt vision prophecy lie lied "
    "false falsely wrongly untrue deny denies denied doubt doubts doubted pretend pretends "
    "pretended fear fears feared seems seemed suspect suspects suspected alleged alleges "
    "declared declares announced shouted cried replied answered asked muttered murmured wrote "
    "writes reported reports version account accounts"
)
RUMOUR_HEADINGS = words("rumours rumors legends myths gossip hearsay lies folklore")
TAKING_BACK = words(
    "lie lied false falsely wrongly untrue deny denies denied doubt doubts doubted dream dreamed "
    "dreamt pretend pretended rumour rumor legend myth story tale according supposedly allegedly"
)
"""In a later clause, they may undo an earlier one."""
TIMES_OF_DAY = words("morning afternoon evening night day")
