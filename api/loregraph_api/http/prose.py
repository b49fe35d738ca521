"""Extraction from prose, and checking it against canon."""

from fastapi import APIRouter

router = APIRouter(tags=["Prose"])
