"""Prompts for generators, and checks on their answers."""

from fastapi import APIRouter

router = APIRouter(tags=["Generators"])
