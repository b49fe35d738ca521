import http.client

from readers.reading import zipped

ROWS = b"subject,predicate,object\nAldren,born_in,990\nAldren,born_in,991\n"


def test_import_and_export(api):
    body = zipped({"a.csv": ROWS, "GM/b.txt": "PLOT", "c.txt": "TWIST"})
    options = {"filename": "lore.zip", "secret": ["GM", "c.txt"], "mode": "mythic"}
    report = api.post("/import", params=options, content=body).json()
    assert (report["claims_admitted"], report["documents_created"]) == (1, 2)
    assert [side["place"] for side in report["conflicts"][0]["sides"]] == ["row 3", "row 2"]
    assert "PLOT" in api.get("/export").text
    export = api.get("/export", params={"format": "turtle", "audience": "player"})
    assert export.headers["content-type"].startswith("text/turtle")
    assert ("Aldren" in export.text, "PLOT" in export.text, "TWIST" in export.text) == (
        True,
        False,
        False,
    )


def test_a_worlds_name_cannot_steer_the_exports_path(client):
    world = client.post("/worlds", json={"name": '../a"\r\n/é'}).json()
    header = client.get(f"/worlds/{world['id']}/export").headers["content-disposition"]
    assert header == "attachment; filename*=UTF-8''a-%C3%A9.trig"


def test_bad_requests_change_nothing(api):
    assert api.post("/import", params={"filename": "a.csv"}).status_code == 422
    assert api.post("/import", params={"format": "doc"}, content=ROWS).status_code == 422
    assert api.post("/import", params={"dryrun": "true"}, content=ROWS).status_code == 422
    assert api.get("/export", params={"format": "doc"}).status_code == 422
    assert api.get("/export", params={"audiance": "player"}).status_code == 422
    assert api.get("/export", params={"at": "soon"}).status_code == 422
    assert api.get("/entities").json() == []


def test_an_oversized_file_is_refused_unread(server, world):
    connection = http.client.HTTPConnection(server.url.removeprefix("http://"), timeout=10)
    connection.request(
        "POST", f"/worlds/{world.id}/import", headers={"Content-Length": "300000000"}
    )
    assert connection.getresponse().status == 413
    connection.close()
