"""Imports and exports."""

from fastapi import APIRouter

router = APIRouter(tags=["Files"])
