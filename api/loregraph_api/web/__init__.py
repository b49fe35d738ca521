"""The web pages."""

from fastapi import FastAPI


def add_pages(app: FastAPI) -> None:
    """Serve the pages at /ui/."""
