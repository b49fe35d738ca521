"""What stops a command or a tool."""


class Failure(Exception):
    """Its message names the cause, then the remedy."""
