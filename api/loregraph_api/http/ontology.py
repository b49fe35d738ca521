"""A world's ontology, as a file and as JSON."""

from fastapi import APIRouter

router = APIRouter(tags=["Ontology"])
