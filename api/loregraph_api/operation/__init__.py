"""What a server needs to be left running: limits, request ids, logs and metrics."""

from fastapi import FastAPI
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from starlette.middleware import Middleware

from loregraph_api.operation.limits import BoundedBodies, BoundedQueues
from loregraph_api.operation.monitoring import Metrics, MonitoringMiddleware, RouteTemplates
from loregraph_api.operation.paths import SlashesInNames


def operate(app: FastAPI) -> None:
    """Call this after adding all other middleware."""
    counts = Metrics()

    @app.get("/metrics", tags=["Server"], response_class=PlainTextResponse)
    async def metrics() -> PlainTextResponse:
        """Requests, latency, refusals and memory, for Prometheus."""
        return PlainTextResponse(
            generate_latest(counts.registry), media_type=CONTENT_TYPE_PLAIN_0_0_4
        )

    # Innermost, so that an unauthenticated body is never read, and a browser may read a refusal.
    app.user_middleware += [Middleware(BoundedBodies), Middleware(BoundedQueues)]
    app.add_middleware(MonitoringMiddleware, metrics=counts, templates=RouteTemplates(app))
    app.add_middleware(SlashesInNames)
