import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace
from uuid import uuid4

import pytest

import loregraph
from loregraph import ClaimDraft, DocumentDraft, EntityDraft
from loregraph.errors import Unavailable
from loregraph.settings import Settings

TEXT = "It rained.\nThe year 1040 saw the end\nof Aldren’s life. Mira hailed from Ravenmoor."
DEATH = {
    "subject": "Aldren",
    "predicate": "died_in",
    "object": "1040",
    "evidence": "The year 1040 saw the end of Aldren's life",
}
HOME = {
    "subject": "Mira",
    "predicate": "birthplace",
    "object": "Ravenmoor",
    "evidence": "Mira hailed from Ravenmoor",
}


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """A library whose chat endpoint, on a loopback port, replies with `model.reply`."""
    model = SimpleNamespace(reply="", requests=[])

    class Endpoint(BaseHTTPRequestHandler):
        def do_POST(self):
            model.requests.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(200)
            self.end_headers()
            self.wfile.write(
                json.dumps({"choices": [{"message": {"content": model.reply}}]}).encode()
            )

        def log_message(self, *arguments):
            pass

    with HTTPServer(("127.0.0.1", 0), Endpoint) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        settings = Settings(embeddings="off", llm_url=f"http://127.0.0.1:{server.server_port}/v1")
        with loregraph.open(tmp_path_factory.mktemp("llm"), settings=settings) as model.library:
            yield model
        server.shutdown()


@pytest.fixture
def lakes(model):
    world = model.library.create_world(uuid4().hex)
    cast = {"Aldren": "Character", "Mira": "Character", "Ravenmoor": "Place", "Tomas": "Character"}
    aldren, *_ = (
        world.entities.add(EntityDraft(type=t, canonical_name=n)) for n, t in cast.items()
    )
    world.claims.add(
        ClaimDraft(subject_entity_id=aldren.id, predicate="died_in", object_text="1032")
    )
    return world


def test_a_models_claims_are_checked(model, lakes):
    model.reply = f"```json\n{json.dumps({'claims': [DEATH, HOME]})}\n```"
    (finding,) = lakes.prose.check(TEXT, strategy="llm").findings
    assert (finding.rule, finding.line) == ("single_value", 2)
    assert TEXT[finding.start_char : finding.end_char].endswith("end\nof Aldren’s life")
    request = model.requests[-1]
    assert request["response_format"]["type"] == "json_schema"
    assert json.loads(request["messages"][1]["content"])["passage"] == TEXT
    assert "Tomas" not in json.dumps(request)


@pytest.mark.parametrize(
    "change",
    [
        {"evidence": "Aldren died in 1040"},
        {"evidence": " "},
        {"object": "1041"},
        {"object": "104"},
        {"subject": "Tomas"},
        {"subject": "Ravenmoor"},
        {"predicate": "invented"},
        {"subject": None},
    ],
)
def test_what_the_text_does_not_bear_out_is_dropped(model, lakes, change):
    model.reply = json.dumps({"claims": [DEATH | change, HOME]})
    remarks = lakes.prose.review(TEXT, strategy="llm")
    assert [remark.statement for remark in remarks] == ["Mira was born at Ravenmoor"]


def test_extraction_by_a_model(model, lakes):
    model.reply = json.dumps({"claims": [DEATH | {"hearsay": True}, HOME]})
    document = lakes.documents.add(DocumentDraft(mode="STRICT", kind="NOTE", title="N", text=TEXT))
    claims = lakes.prose.extract_document(document.id, "llm", "CANON_TRUE")
    assert [claim.truth_status for claim in claims] == ["CANON_TRUE", "UNKNOWN"]
    assert lakes.prose.analyze(claims[0].snippet_id, "llm").analyzed_by == "llm"


def test_a_reply_that_is_not_json(model, lakes):
    model.reply = "I would rather not."
    with pytest.raises(Unavailable, match="JSON"):
        lakes.prose.check(TEXT, strategy="llm")


def test_with_no_model_the_error_says_how_to_get_one(api):
    response = api.post("/check", json={"text": TEXT, "strategy": "llm"})
    assert response.status_code == 503
    assert "LOREGRAPH_LLM_URL" in response.json()["detail"]
