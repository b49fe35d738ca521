"""Monitoring: each request gets an id, a log line and Prometheus metrics, even if it fails."""

import asyncio
import logging
import os
import re
from collections.abc import Iterator
from functools import cached_property
from re import Pattern
from time import perf_counter

import psutil
from fastapi import FastAPI
from fastapi.routing import iter_route_contexts
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, disable_created_metrics
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from starlette.routing import compile_path
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from loregraph_api.http.errors import problem
from loregraph_api.operation.logs import request_id

_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 2.5, 10, 60)

UNMATCHED = "unmatched"

_HEADER = b"x-request-id"
_SANE_ID = re.compile(rb"[\w.:-]{1,64}")
_METHODS = {"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"}
_STOPPED = (
    "The server was stopped before this request ended. A write is stored whole or not at all: "
    "when the server is back, see which, or send it again."
)
_log = logging.getLogger("loregraph.requests")


class Metrics:
    """One application's metrics. Every label comes from a fixed set."""

    def __init__(self) -> None:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self.registry = registry = CollectorRegistry()
        registry.register(_ProcessCollector())
        labels = ("method", "route", "status")
        self.requests = Counter(
            "loregraph_requests", "Requests answered.", labels, registry=registry
        )
        self.latency = Histogram(
            "loregraph_request_duration_seconds",
            "How long requests took, with any wait.",
            labels,
            buckets=_BUCKETS,
            registry=registry,
        )
        self.in_flight = Gauge(
            "loregraph_requests_in_hand", "Requests begun and not yet answered.", registry=registry
        )
        self.refused = Counter(
            "loregraph_refusals", "Writes refused as contradictions.", registry=registry
        )
        self.staged = Counter("loregraph_stagings", "Claims stored as staged.", registry=registry)


class _ProcessCollector(Collector):
    """The one in prometheus-client reads /proc, so it works only on Linux."""

    def collect(self) -> Iterator[Metric]:
        process = psutil.Process()
        cpu, memory, start = process.cpu_times(), process.memory_info(), process.create_time()
        used = cpu.user + cpu.system
        yield GaugeMetricFamily("process_resident_memory_bytes", "Memory in use.", memory.rss)
        yield CounterMetricFamily("process_cpu_seconds", "Processor time used.", used)
        yield GaugeMetricFamily("process_start_time_seconds", "When the process started.", start)


class RouteTemplates:
    """Names a request by its route, since its path and query can hold lore."""

    def __init__(self, app: FastAPI) -> None:
        self._app = app

    def of(self, scope: Scope) -> str:
        """Such as `/worlds/{world_id}/claims`."""
        if template := self._by_route.get(id(scope.get("route"))):
            return template
        # It was answered before it was routed, or has no route.
        matches = (template for pattern, template in self._patterns if pattern.match(scope["path"]))
        return next(matches, UNMATCHED)

    @cached_property
    def _by_route(self) -> dict[int, str]:
        routes = iter_route_contexts(self._app.routes)
        return {id(each.original_route): each.path_format for each in routes if each.path_format}

    @cached_property
    def _patterns(self) -> list[tuple[Pattern[str], str]]:
        return [(compile_path(template)[0], template) for template in self._by_route.values()]


class MonitoringMiddleware:
    def __init__(self, app: ASGIApp, metrics: Metrics, templates: RouteTemplates) -> None:
        self._app = app
        self._metrics = metrics
        self._templates = templates

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        began, id, status = perf_counter(), _id_of(scope), 0
        # Never reset: each request is a task, and the server logs a fault after this returns.
        request_id.set(id)
        scope.setdefault("state", {})

        async def send_with_id(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message.get("headers", ()), (_HEADER, id.encode())]
            await send(message)

        self._metrics.in_flight.inc()
        try:
            await self._app(scope, receive, send_with_id)
        except BaseException as error:
            if not status:
                await _failure_response(error, id)(scope, receive, send_with_id)
            raise
        finally:
            self._metrics.in_flight.dec()
            self._record(scope, status, perf_counter() - began)

    def _record(self, scope: Scope, status: int, seconds: float) -> None:
        method = scope["method"] if scope["method"] in _METHODS else "OTHER"
        route = self._templates.of(scope)
        self._metrics.requests.labels(method, route, status).inc()
        self._metrics.latency.labels(method, route, status).observe(seconds)
        # A route that stages several claims, or refuses one, says so in the request's state.
        if scope["state"].get("refused"):
            self._metrics.refused.inc()
        if staged := scope["state"].get("staged", status == 202):
            self._metrics.staged.inc(staged)
        level = logging.ERROR if status == 500 else logging.INFO
        if _log.isEnabledFor(level):
            ms = round(seconds * 1000, 2)
            fields = {"method": method, "route": route, "status": status, "ms": ms}
            _log.log(level, "request", extra={"fields": fields})


def _id_of(scope: Scope) -> str:
    for name, value in scope["headers"]:
        if name == _HEADER and _SANE_ID.fullmatch(value):
            return str(value.decode())
    return os.urandom(8).hex()


def _failure_response(error: BaseException, id: str) -> ASGIApp:
    if isinstance(error, asyncio.CancelledError):
        response = problem(503, _STOPPED)
    else:
        remedy = f"Please report it, with the server's log lines for the request {id}."
        response = problem(500, f"loregraph met a fault of its own. {remedy}")
    # The server drops a connection on which an exception was raised.
    response.headers["Connection"] = "close"
    return response
