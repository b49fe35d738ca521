"""What a stemmer does not know about English."""

_STOP_WORDS = """
a about after am an and any are as at be because been before being but by can could d did didn do
does doesn don for from had happen happened happens has have he her hers him his how i if in into
is isn it its ll m may me my of on or our re s shall she should so t than that the their them then
there these they this those to us ve was wasn we were what when where which while who whom whose
why will with would you your
"""

# A question asks "who did he slay" where the story says "he slew". Forms that are as often another
# word (rose, bore, ground, wound, bound) are left alone.
_IRREGULAR = """
arise arose arisen, awake awoke awoken, bear borne, beat beaten, become became, befall befell
befallen, begin began begun, behold beheld, bend bent, bid bade, bite bitten, bleed bled, blow blew
blown, break broke broken, breed bred, bring brought, build built, burn burnt, buy bought, catch
caught, choose chose chosen, cling clung, come came, creep crept, deal dealt, dig dug, draw drew
drawn, dream dreamt, drink drank drunk, drive drove driven, dwell dwelt, eat ate eaten, fall fell
fallen, feed fed, feel felt, fight fought, find found, flee fled, fling flung, fly flew flown,
forbid forbade forbidden, forget forgot forgotten, forgive forgave forgiven, forsake forsook
forsaken, freeze froze frozen, get got gotten, give gave given, go went gone goes, grow grew grown,
hang hung, hear heard, hide hid hidden, hold held, keep kept, kneel knelt, know knew known, lay
laid, lead led, leap leapt, learn learnt, leave left, lend lent, lose lost, make made, mean meant,
meet met, overthrow overthrew overthrown, pay paid, ride rode ridden, ring rang rung, rise risen,
run ran, say said, see saw seen, seek sought, sell sold, send sent, shake shook shaken, shine
shone, shoot shot, show shown, sing sang sung, sink sank sunk, sit sat, slay slew slain, sleep
slept, smite smote smitten, speak spoke spoken, spend spent, spin spun, spring sprang sprung, stand
stood, steal stole stolen, stick stuck, sting stung, strike struck, swear swore sworn, sweep swept,
swim swam swum, swing swung, take took taken, teach taught, tear tore torn, tell told, think
thought, throw threw thrown, understand understood, wake woke woken, wear wore worn, weave wove
woven, weep wept, win won, write wrote written,
child children, dwarf dwarves, elf elves, foot feet, goose geese, knife knives, loaf loaves, man
men, mouse mice, ox oxen, thief thieves, tooth teeth, wife wives, wolf wolves, woman women
"""

STOP_WORDS = frozenset(_STOP_WORDS.split())
BASE_FORMS = {
    form: base for base, *forms in map(str.split, _IRREGULAR.split(",")) for form in forms
}
