import sys

from .promises import FILE, breaks, read, written
from .surface import present_surface

surface = present_surface()
broken = breaks(read(FILE.read_text(encoding="utf-8")), surface)
if broken and sys.argv[1:] != ["--break"]:
    sys.exit(
        "\n".join([*broken, "These would break programs. To record them anyway, add --break."])
    )
FILE.write_text(written(surface), encoding="utf-8")
