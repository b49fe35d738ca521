"""What one user's query may cost."""

from dataclasses import dataclass, fields

from loregraph.errors import Invalid

MEGABYTE = 1_000_000


@dataclass(frozen=True)
class QueryLimits:
    """Limits for each query, and how many `workers` may run one at a time."""

    seconds: float = 10
    memory_mb: int = 1024
    result_mb: float = 64
    query_characters: int = 200_000
    workers: int = 2

    def __post_init__(self) -> None:
        for field in fields(self):
            if not getattr(self, field.name) > 0:
                raise Invalid(f"The query limit {field.name} must be a number above zero.")
