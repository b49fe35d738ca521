"""Writing systems that put no spaces between words, as ranges for a character class."""

KATAKANA = "\u30a1-\u30fa\u30fc-\u30ff\u31f0-\u31ff\uff66-\uff9f"
HAN_AND_KANA = (
    "\u3005-\u3007\u3041-\u309f\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
    + KATAKANA
)
# Thai, Lao, Tibetan, Burmese and Khmer: alphabets, so a word takes several characters.
UNSPACED_ALPHABETS = "\u0e00-\u0eff\u0f00-\u0fff\u1000-\u109f\u1780-\u17ff"
UNSPACED = HAN_AND_KANA + UNSPACED_ALPHABETS
