"""Content negotiation: from an Accept header to media types, best first (RFC 9110, 12.5.1)."""

from collections.abc import Sequence


def acceptable(header: str | None, offered: Sequence[str]) -> list[str]:
    """The offered media types that the client accepts, in the order that it prefers.

    Between equal weights a named type goes before a wildcard's, then the client's order decides,
    then the order offered. With no readable header, everything is acceptable.
    """
    weights = _weights(header or "") or {"*/*": 1.0}
    written = list(weights)
    ranks = {}
    for media_type in offered:
        ranges = [media_type, media_type.partition("/")[0] + "/*", "*/*"]
        closest = next((each for each in ranges if each in weights), None)
        if closest and weights[closest] > 0:
            ranks[media_type] = (-weights[closest], ranges.index(closest), written.index(closest))
    return sorted(ranks, key=ranks.__getitem__)


def _weights(header: str) -> dict[str, float]:
    weights: dict[str, float] = {}
    for item in header.lower().split(","):
        media_range, *parameters = (part.strip() for part in item.split(";"))
        if "/" in media_range:
            weights.setdefault(media_range, _weight(parameters))
    return weights


def _weight(parameters: list[str]) -> float:
    for parameter in parameters:
        name, _, value = parameter.partition("=")
        if name.strip() == "q":
            try:
                return min(float(value), 1.0)
            except ValueError:
                break
    return 1.0
