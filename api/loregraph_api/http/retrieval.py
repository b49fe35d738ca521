"""Retrieval, and who knows what."""

from fastapi import APIRouter

router = APIRouter(tags=["Retrieval"])
