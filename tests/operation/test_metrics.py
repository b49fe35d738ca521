import pytest
from prometheus_client.parser import text_string_to_metric_families

from loregraph_api.http.app import create_app

CLAIMS = "/worlds/{world_id}/claims"
ROWS = "subject,predicate,object\nTam,born_in,1001\nTam,born_in,1002\n"


@pytest.fixture
def http(serve_app, library):
    return serve_app(create_app(library))


def scrape(http):
    families = text_string_to_metric_families(http.get("/metrics").text)
    return [sample for family in families for sample in family.samples]


def values(samples, name, **labels):
    return [s.value for s in samples if s.name == name and labels.items() <= s.labels.items()]


def test_requests_refusals_and_stagings_are_counted(http, world):
    def born(year):
        return {"subject_entity_id": wren["id"], "predicate": "born_in", "object_text": year}

    base = f"/worlds/{world.id}"
    wren = http.post(f"{base}/entities", json={"type": "Character", "canonical_name": "W"}).json()
    for year in ("1001", "1002", "1003"):
        http.post(f"{base}/claims", json=born(year))
    for query in ("?on_conflict=stage&dry_run=true", "?on_conflict=stage"):
        http.post(f"{base}/claims{query}", json=born("1004"))
        http.post(f"{base}/claims/batch{query}", json={"claims": [born("1005"), born("1006")]})
    for query in ("&dry_run=true", ""):
        http.post(f"{base}/import?filename=a.csv{query}", content=ROWS)
    assert http.post("/worlds", json={"name": world.info.name}).status_code == 409

    samples = scrape(http)
    refused = {"method": "POST", "route": CLAIMS, "status": "409"}
    assert values(samples, "loregraph_requests_total", **refused) == [2]
    assert values(samples, "loregraph_refusals_total") == [2]
    assert values(samples, "loregraph_stagings_total") == [4]
    buckets = values(samples, "loregraph_request_duration_seconds_bucket", **refused)
    assert buckets == sorted(buckets) and buckets[-1] == 2
    assert 0 < values(samples, "loregraph_request_duration_seconds_sum", **refused)[0] < 60
    assert values(samples, "process_resident_memory_bytes")[0] > 10**7


def test_no_request_can_add_a_label(http):
    for number, method in enumerate(["PURGE", "MOVE", "LOCK"]):
        http.request(method, f"/nowhere/{number}")
        http.get(f"/worlds/nowhere-{number}/claims?skip={number}")
    counts = [(s.labels, s.value) for s in scrape(http) if s.name == "loregraph_requests_total"]
    assert counts == [
        ({"method": "OTHER", "route": "unmatched", "status": "404"}, 3),
        ({"method": "GET", "route": CLAIMS, "status": "404"}, 3),
    ]
