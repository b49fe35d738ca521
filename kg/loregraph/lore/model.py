"""What every value and every stored thing has in common."""

from datetime import datetime
from typing import Annotated, Any, Self
from uuid import uuid4

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, WithJsonSchema

MAX_TEXT = 20_000_000
UUID_PATTERN = r"^[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}$"

Id = Annotated[
    str,
    StringConstraints(pattern=UUID_PATTERN, to_lower=True),
    WithJsonSchema({"type": "string", "format": "uuid"}),
]
Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=1000)]
Prose = Annotated[str, StringConstraints(max_length=1_000_000)]
Share = Annotated[float, Field(ge=0, le=1)]


def new_id() -> str:
    return str(uuid4())


class Value(BaseModel):
    """A frozen value that refuses fields it does not know."""

    # A length limit also makes pydantic refuse lone surrogates, which UTF-8 cannot hold.
    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        str_max_length=MAX_TEXT,
        allow_inf_nan=False,
        use_attribute_docstrings=True,
    )

    def but(self, **changes: Any) -> Self:
        """A copy with some fields changed."""
        return self.model_copy(update=changes)


class Record(Value):
    """A stored thing. The ledger keeps every revision of it."""

    id: Id
    world_id: Id
    created_at: datetime
    updated_at: datetime
    sequence: int
    """Rises with each thing created in the world; lists are in this order."""

    @property
    def gone(self) -> bool:
        """Whether it has been deleted, and now lives in history alone."""
        return False
