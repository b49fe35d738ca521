"""How well retrieval finds the section of a story that answers a question, on FairytaleQA.

python benchmarks/quality.py [--data FOLDER] [--keep FOLDER] [--embeddings MODEL]
"""

import argparse
import json
import os
import random
from pathlib import Path
from statistics import mean

import loregraph
from loregraph import Chunking, DocumentDraft, Settings, World
from loregraph.retrieval.cards import Question

DATA = Path(os.environ.get("LOREGRAPH_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))


def read(path: Path) -> list[dict]:
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def load(world: World, sections: list[dict]) -> dict[str, tuple[str, int]]:
    """Each section is a document whose title and place tell nothing of its story."""
    places = {}
    for section in random.Random(1).sample(sections, len(sections)):
        draft = DocumentDraft(mode="STRICT", kind="TALE", title="Untitled", text=section["text"])
        document = world.documents.add(draft)
        world.documents.index(document.id, Chunking())
        places[document.id] = section["story"], section["section"]
    return places


def reciprocal_rank(world: World, places: dict[str, tuple[str, int]], question: dict) -> float:
    right = {(question["story"], section) for section in question["sections"]}
    found = world.retrieval.retrieve(Question(query=question["question"])).snippets
    return next((1 / n for n, s in enumerate(found, 1) if places[s.document_id] in right), 0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=DATA, help="holds fairytaleqa-*.jsonl")
    parser.add_argument("--keep", type=Path, help="a data folder, which keeps the embeddings")
    parser.add_argument("--embeddings", default=Settings().embeddings)
    options = parser.parse_args()
    if not (options.data / "fairytaleqa-sections.jsonl").exists():
        parser.error(f"{options.data} has no fairytaleqa-sections.jsonl. Give --data.")
    sections = read(options.data / "fairytaleqa-sections.jsonl")
    questions = read(options.data / "fairytaleqa-questions.jsonl")
    print(f"{len(sections)} sections, {len(questions)} questions")
    print("ranking  recall@1  recall@12  MRR@12")
    for model in dict.fromkeys(["off", options.embeddings]):
        with loregraph.open(options.keep, Settings(embeddings=model)) as library:
            world = library.create_world(f"FairytaleQA {os.getpid()}")
            places = load(world, sections)
            world.retrieval.prepare()
            debug = world.retrieval.retrieve("tale").debug
            if model != "off" and debug.why_lexical:
                raise SystemExit(debug.why_lexical)
            ranks = [reciprocal_rank(world, places, question) for question in questions]
            library.delete_world(world.id, confirm=world.info.name)
        first, any_place = mean(rank == 1 for rank in ranks), mean(rank > 0 for rank in ranks)
        print(f"{debug.ranking:<8} {first:8.3f} {any_place:10.3f} {mean(ranks):7.3f}", flush=True)


if __name__ == "__main__":
    main()
