"""The marks by which a file says that it is in UTF-16 or UTF-32."""

import codecs

# UTF-32 comes first, because its little-endian mark starts with UTF-16's.
WIDE_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
