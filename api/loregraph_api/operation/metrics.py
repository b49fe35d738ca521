"""Counts of what the server has done, in Prometheus's text format.

Only the event loop touches them, and every label comes from a fixed set.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import accumulate

import psutil

MEDIA_TYPE = "text/plain; version=0.0.4"
_BOUNDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 2.5, 10, 60)
_LATENCY = "loregraph_request_duration_seconds"


@dataclass
class _Latencies:
    buckets: list[int] = field(default_factory=lambda: [0] * (len(_BOUNDS) + 1))
    seconds: float = 0


class Metrics:
    def __init__(self) -> None:
        self.in_hand = 0
        self.refused = 0
        self.staged = 0
        self._latencies: dict[tuple[str, str, int], _Latencies] = defaultdict(_Latencies)

    def observe(self, method: str, route: str, status: int, seconds: float) -> None:
        latencies = self._latencies[method, route, status]
        latencies.buckets[bisect_left(_BOUNDS, seconds)] += 1
        latencies.seconds += seconds

    def exposition(self) -> str:
        return "\n".join([*self._requests(), *self._totals(), ""])

    def _requests(self) -> Iterator[str]:
        series = {
            f'method="{method}",route="{route}",status="{status}"': latencies
            for (method, route, status), latencies in self._latencies.items()
        }
        yield from _heading("loregraph_requests_total", "counter", "Requests answered.")
        for labels, latencies in series.items():
            yield f"loregraph_requests_total{{{labels}}} {sum(latencies.buckets)}"
        yield from _heading(_LATENCY, "histogram", "How long requests took, with any wait.")
        for labels, latencies in series.items():
            for bound, count in zip((*_BOUNDS, "+Inf"), accumulate(latencies.buckets), strict=True):
                yield f'{_LATENCY}_bucket{{{labels},le="{bound}"}} {count}'
            yield f"{_LATENCY}_sum{{{labels}}} {latencies.seconds}"
            yield f"{_LATENCY}_count{{{labels}}} {sum(latencies.buckets)}"

    def _totals(self) -> Iterator[str]:
        process = psutil.Process()
        cpu = process.cpu_times()
        for name, value, meaning in [
            ("loregraph_requests_in_hand", self.in_hand, "Requests begun and not yet answered."),
            ("loregraph_refusals_total", self.refused, "Writes refused as contradictions."),
            ("loregraph_stagings_total", self.staged, "Claims stored as staged."),
            ("process_resident_memory_bytes", process.memory_info().rss, "Memory in use."),
            ("process_cpu_seconds_total", cpu.user + cpu.system, "Processor time used."),
            ("process_start_time_seconds", process.create_time(), "When the process started."),
        ]:
            yield from _heading(name, "counter" if name.endswith("_total") else "gauge", meaning)
            yield f"{name} {value}"


def _heading(name: str, kind: str, meaning: str) -> list[str]:
    return [f"# HELP {name} {meaning}", f"# TYPE {name} {kind}"]
