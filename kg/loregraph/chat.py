"""The OpenAI-compatible chat endpoint that the operator has configured, if any."""

from loregraph.settings import Settings


class Chat:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
