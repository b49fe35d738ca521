"""The figures of one run as Markdown, and the targets that they meet or miss."""

from collections import defaultdict
from collections.abc import Callable, Iterator

from benchmarks.harness import Timing, number

SMALL, LARGE, HUGE = 1000, 100_000, 1_000_000
RESTARTED = "after a restart"

Measure = Callable[["Figures"], float]


class Figures:
    def __init__(self) -> None:
        self.by_size: defaultdict[str, dict[int, Timing | float]] = defaultdict(dict)
        self.alone: dict[str, float] = {}

    def note(self, name: str, size: int, figure: Timing | float) -> None:
        self.by_size[name][size] = figure
        print(f"  {size:>9,}  {name}: {_cell(figure)}", flush=True)

    def trips(self, name: str, size: int = LARGE) -> float:
        figure = self.by_size[name][size]
        return figure.trips if isinstance(figure, Timing) else figure

    def seconds(self, name: str, size: int = LARGE) -> float:
        figure = self.by_size[name][size]
        assert isinstance(figure, Timing)
        return figure.seconds

    def worst(self, prefix: str) -> float:
        names = [
            name for name, row in self.by_size.items() if name.startswith(prefix) and LARGE in row
        ]
        if not names:
            raise KeyError(prefix)
        return max(map(self.trips, names))

    def markdown(self) -> Iterator[str]:
        sizes = sorted({size for row in self.by_size.values() for size in row})
        yield "| claims | " + " | ".join(f"{size:,}" for size in sizes) + " |"
        yield "| --- |" + " ---: |" * len(sizes)
        for name, row in self.by_size.items():
            if row:
                yield f"| {name} | " + " | ".join(_cell(row.get(size)) for size in sizes) + " |"
        yield "\n| other figures | |\n| --- | ---: |"
        yield from (f"| {name} | {_cell(figure)} |" for name, figure in self.alone.items())
        yield "\n| target | at most | measured | |\n| --- | ---: | ---: | --- |"
        for name, (most, measure) in TARGETS.items():
            try:
                value = measure(self)
            except KeyError:
                continue
            verdict = "met" if value <= most else "**missed**"
            yield f"| {name} | {most:,} | {_cell(value)} | {verdict} |"


def _cell(figure: Timing | float | None) -> str:
    return number(figure) if isinstance(figure, int | float) else str(figure or "")


def _growth(name: str, small: int = SMALL, large: int = LARGE) -> Measure:
    return lambda f: f.trips(name, large) / f.trips(name, small)


TARGETS: dict[str, tuple[float, Measure]] = {
    **{
        f"first {read} {RESTARTED} at {size:,} claims, against 1,000": (
            most,
            lambda f, name=f"first {read} {RESTARTED}", size=size: (
                f.seconds(name, size) / f.seconds(name, SMALL)
            ),
        )
        for size, most in ((LARGE, 2), (HUGE, 3))
        for read in ("list", "retrieval", "retrieval as a character")
    },
    "memory at 1,000,000 claims, MB": (1500, lambda f: f.trips("memory after all these, MB", HUGE)),
    "audit's memory at 1,000,000 claims, MB": (
        2000,
        lambda f: f.trips("peak memory of the audit, MB", HUGE),
    ),
    "write": (8, lambda f: f.trips("write")),
    "write, against 1,000 claims": (1.3, _growth("write")),
    "write on a hub of 10,000 claims": (8, lambda f: f.trips("write on a hub")),
    "write on that hub, against 1,000 claims": (1.3, _growth("write on a hub")),
    "write at 1,000,000 claims, against 100,000": (1.5, _growth("write", LARGE, HUGE)),
    "page of claims": (40, lambda f: max(f.worst("page of 100"), f.worst("last page"))),
    "staging, against 1,000 claims": (1.5, _growth("staging")),
    "resolving, against 1,000 claims": (1.5, _growth("resolving")),
    "rule change, against 1,000 claims": (1.5, _growth("rule change on 200 claims")),
    "write with a shape of its own, against none": (
        2,
        lambda f: (
            f.trips("write with a shape of its own") / f.trips("write with no shape of its own")
        ),
    ),
    "retrieval": (25, lambda f: f.trips("retrieval")),
    "retrieval, worst case": (40, lambda f: f.worst("retrieval")),
    "retrieval with embeddings, worst case": (80, lambda f: f.worst("hybrid retrieval")),
    "retrieval at 1,000,000 claims, against 100,000": (1.5, _growth("retrieval", LARGE, HUGE)),
    **{
        f"cousins, in retrievals, at {size:,} claims": (
            2,
            lambda f, size=size: f.trips("one person's cousins", size) / f.trips("retrieval", size),
        )
        for size in (SMALL, LARGE)
    },
    "slowest web page": (100, lambda f: f.trips("slowest web page")),
    "import, for each claim": (1, lambda f: f.alone["that import, in round trips for each claim"]),
    "import's memory, in MB": (2000, lambda f: f.trips("peak memory of the import, MB")),
    "import, against a tenth of the rows": (
        12,
        lambda f: f.alone["import of 100,000 claims, s"] / f.alone["import of 10,000 claims, s"],
    ),
    "audit, against pySHACL, for each claim": (
        0.01,
        lambda f: (
            1000
            * f.seconds("audit, for each claim")
            / f.alone["pySHACL on a whole world of 1,000 claims, ms for each"]
        ),
    ),
    "errors among 32 clients": (0, lambda f: f.alone["errors among 32 clients"]),
    "throughput of one client, against 32": (
        1,
        lambda f: (
            f.alone["requests a second, one client"] / f.alone["requests a second, 32 clients"]
        ),
    ),
    "memory after the last fifth of their run, against the first": (
        1.05,
        lambda f: f.alone["MB after the last fifth"] / f.alone["MB after the first fifth"],
    ),
}
