"""Run the benchmarks, and print their figures and targets."""

import argparse
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import product
from pathlib import Path
from statistics import median

from platformdirs import user_cache_path

from benchmarks import reads
from benchmarks.baselines import baselines
from benchmarks.crowd import crowd
from benchmarks.growth import growth
from benchmarks.harness import Server, Timing, serving
from benchmarks.realm import Realm, peak_memory
from benchmarks.report import HUGE, LARGE, RESTARTED, SMALL, Figures
from benchmarks.stores import stores
from benchmarks.turns import in_turns
from benchmarks.writes import writes

PARTS = ("crowd", "embeddings", "imports", "baselines", "growth", "stores", "worlds")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[SMALL, LARGE])
    parser.add_argument("--million", action="store_true", help="add a world of 1,000,000 claims")
    parser.add_argument(
        "--thorough",
        action="store_true",
        help="add embeddings, more imports, a longer crowd, and larger worlds in the later parts",
    )
    parser.add_argument("--skip", nargs="+", choices=PARTS, default=[])
    options, figures, start = parser.parse_args(), Figures(), time.monotonic()
    sizes = [*options.sizes, HUGE] if options.million else options.sizes
    with ExitStack() as scratch:
        folders = {size: scratch.enter_context(_data_folder()) for size in sizes}
        for size, folder in folders.items():
            _fill(figures, folder, size)
        _restarts(figures, folders)
        with ExitStack() as running:
            servers = {size: running.enter_context(serving(folders[size])) for size in folders}
            _measure(figures, servers)
            if LARGE in servers and "crowd" not in options.skip:
                _crowd(figures, servers[LARGE], 300 if options.thorough else 45)
        if options.thorough and LARGE in folders and "embeddings" not in options.skip:
            _with_embeddings(figures, folders[LARGE])
    if LARGE in sizes and "imports" not in options.skip:
        _imports(figures, pairs=5 if options.thorough else 1)
    if "worlds" not in options.skip:
        _many_worlds(figures, 5000 if options.thorough else 500)
    if "baselines" not in options.skip:
        insert, validation = baselines()
        figures.alone["ungated Oxigraph insert of a claim, ms"] = 1000 * insert
        figures.alone["pySHACL on a whole world of 1,000 claims, ms for each"] = 1000 * validation
    print("", *figures.markdown(), sep="\n")
    if "growth" not in options.skip:
        print("", *growth(options.thorough), sep="\n")
    if "stores" not in options.skip:
        print("", *stores([SMALL, 10 * SMALL] if options.thorough else [SMALL]), sep="\n")
    print(f"\nThis took {(time.monotonic() - start) / 60:.1f} minutes.")


@contextmanager
def _data_folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="loregraph-benchmark-") as scratch:
        yield Path(scratch) / "data"


def _fill(figures: Figures, folder: Path, size: int) -> None:
    with serving(folder) as server:
        realm = Realm(server.client, "Benchmark", size)
        figures.note("`GET /health`, ms", size, 1000 * server.client.health(1000))
        with peak_memory(server) as memory:
            figures.note("import, for each claim", size, realm.import_claims())
        figures.note("peak memory of the import, MB", size, max(memory))
        realm.import_tales()
        for name, timing in reads.firsts(realm, "after the import"):
            figures.note(name, size, timing)
    # On a server of its own, so that its peak is not the import's.
    with serving(folder) as server:
        realm = Realm(server.client, "Benchmark", size)
        with peak_memory(server) as memory:
            figures.note("audit, for each claim", size, reads.audit(realm))
        figures.note("peak memory of the audit, MB", size, max(memory))


def _restarts(figures: Figures, folders: dict[int, Path]) -> None:
    """The sizes in turn, five times over."""
    found: defaultdict[tuple[str, int], list[Timing]] = defaultdict(list)
    for _, (size, folder) in product(range(5), folders.items()):
        with serving(folder) as server:
            for name, timing in reads.firsts(Realm(server.client, "Benchmark", size), RESTARTED):
                found[name, size].append(timing)
    for (name, size), timings in found.items():
        seconds, health = median(t.seconds for t in timings), median(t.health for t in timings)
        figures.note(name, size, Timing(seconds, health))


def _measure(figures: Figures, servers: dict[int, Server]) -> None:
    realms = [Realm(server.client, "Benchmark", size) for size, server in servers.items()]
    for size, server in servers.items():
        figures.note("start-up, s", size, server.start_up)
    parts = (reads.lists, writes, reads.retrievals, reads.cousins, reads.sparql)
    for part in (*parts, reads.pages):
        some = [realm for realm in realms if part is not reads.pages or realm.claims <= LARGE]
        for realm, timings in zip(some, in_turns(part, some), strict=True):
            for name, timing in timings.items():
                figures.note(name, realm.claims, timing)
    for size, server in servers.items():
        figures.note("memory after all these, MB", size, server.megabytes)
        figures.note("disk, MB", size, server.disk_megabytes)


def _imports(figures: Figures, pairs: int) -> None:
    """Two sizes in turn, so that the machine's drift falls on both."""

    def once(size: int) -> Timing:
        with _data_folder() as folder, serving(folder) as server:
            return Realm(server.client, "Benchmark", size).import_claims()

    timings = [{size: once(size) for size in (LARGE // 10, LARGE)} for _ in range(pairs)]
    for size in timings[0]:
        seconds = size * median(pair[size].seconds for pair in timings)
        figures.alone[f"import of {size:,} claims, s"] = seconds
    trips = median(pair[LARGE].trips for pair in timings)
    figures.alone["that import, in round trips for each claim"] = trips


def _crowd(figures: Figures, server: Server, seconds: float) -> None:
    realm = Realm(server.client, "Benchmark", LARGE)
    figures.alone["requests a second, one client"] = crowd(realm, 1, seconds / 15).per_second
    fifths, memory = [], []
    for _ in range(5):
        fifths.append(crowd(realm, 32, seconds / 5))
        memory.append(server.megabytes)
    figures.alone["requests a second, 32 clients"] = sum(f.per_second for f in fifths) / 5
    figures.alone["errors among 32 clients"] = sum(fifth.errors for fifth in fifths)
    figures.alone["MB after the first fifth"] = memory[0]
    figures.alone["MB after the last fifth"] = memory[-1]


def _many_worlds(figures: Figures, count: int) -> None:
    """Small worlds in one server, each made and written to, and then each asked."""
    with _data_folder() as folder, serving(folder) as server:
        paths = []
        for number in range(count):
            world = server.client.send("POST", "/worlds", {"name": f"World {number}"})
            paths.append(f"/worlds/{world['id']}")
            server.client.send("POST", f"{paths[-1]}/claims", {"predicate": "rains"})
        for path in paths:
            assert server.client.send("POST", f"{path}/retrieve", {"query": "rains"})["claims"]
        figures.alone[f"memory with {count:,} small worlds, MB"] = server.megabytes
        figures.alone[f"threads with {count:,} small worlds"] = server.process.num_threads()


def _with_embeddings(figures: Figures, folder: Path) -> None:
    # Vectors are cached by content, so only the first run on a machine waits for them.
    vectors = user_cache_path("loregraph-benchmarks", ensure_exists=True)
    (folder / "cache" / "embeddings").symlink_to(vectors)
    with serving(folder, embeddings=True) as server:
        realm = Realm(server.client, "Benchmark", LARGE)
        reads.await_embeddings(realm)
        for name, timing in reads.retrievals(realm, "hybrid retrieval"):
            figures.note(name, LARGE, timing)


if __name__ == "__main__":
    main()
