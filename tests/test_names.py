"""Each class name has one meaning."""

import re
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_no_class_name_is_defined_twice():
    modules = defaultdict(list)
    for path in [*ROOT.glob("kg/**/*.py"), *ROOT.glob("api/**/*.py")]:
        for name in re.findall(r"^class (\w+)", path.read_text(encoding="utf-8"), re.MULTILINE):
            modules[name].append(str(path.relative_to(ROOT)))
    assert "Library" in modules
    assert {name: paths for name, paths in modules.items() if len(paths) > 1} == {}
