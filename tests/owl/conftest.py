import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

from loregraph.rules.owl import load, starter

HERE = Path(__file__).parent
JARS = Path("/usr/share/java")
LIBRARIES = (
    *("owlapi-distribution", "atinject-jsr330-api", "caffeine", "commons-codec", "commons-io"),
    *("commons-rdf-api", "guava", "hppcrt", "httpclient", "httpcore", "jsonld-java", "jsr305*"),
    *("jackson-annotations", "jackson-core", "jackson-databind", "jcl-over-slf4j", "xz"),
    *("rdf4j-*[a-z]", "slf4j-api", "slf4j-nop"),
)
SYNTAXES = ("turtle", "rdfxml", "owlxml", "functional", "manchester")


@dataclass(frozen=True)
class Saved:
    violations: list[str]
    """Where the ontology leaves OWL 2 DL."""
    files: dict[str, bytes]
    """The ontology in each of `SYNTAXES`."""


@pytest.fixture(scope="session")
def owl_api(needs, tmp_path_factory):
    """`owl_api(name=(file, edits), ...)` opens, edits and saves each file in one Java launch.

    `edits` is None, or axioms to add in functional syntax. Gives a `Saved` for each name.
    """
    found = shutil.which("javac") and (JARS / "owlapi-distribution.jar").exists()
    needs(found, "needs a JDK and the OWL API: apt-get install default-jdk-headless libowlapi-java")
    classpath = os.pathsep.join(str(jar) for name in LIBRARIES for jar in JARS.glob(f"{name}.jar"))

    def run(**jobs):
        folders = {name: tmp_path_factory.mktemp(name) for name in jobs}
        for name, (file, edits) in jobs.items():
            (folders[name] / "opened").write_bytes(file)
            if edits:
                (folders[name] / "edits.ofn").write_text(edits, encoding="utf-8")
        java = ["java", "-XX:TieredStopAtLevel=1", "-Dfile.encoding=UTF-8", "-cp", classpath]
        command = [*java, HERE / "OwlApi.java", *folders.values()]
        done = subprocess.run(command, capture_output=True, text=True, timeout=300)
        assert done.returncode == 0, done.stderr
        return {
            name: Saved(
                (folder / "violations").read_text(encoding="utf-8").splitlines(),
                {syntax: (folder / syntax).read_bytes() for syntax in SYNTAXES},
            )
            for name, folder in folders.items()
        }

    return run


@pytest.fixture(scope="session")
def every_kind_of_axiom():
    """Edits for `owl_api`: one axiom of each enforced kind."""
    return (HERE / "edits.ofn").read_text(encoding="utf-8")


@pytest.fixture(scope="session")
def extended():
    """`extended(turtle)` loads the starter with more axioms at its end."""
    return lambda turtle: load(f"{starter()}\n{turtle}\n".encode())


@pytest.fixture
def say(api):
    """`say("Aldren", "eye_colour", "grey")`. "@Mill:Place" is an entity, with its type."""
    ids = {}

    def entity(name):
        if name not in ids:
            name_only, _, kind = name.partition(":")
            body = {"canonical_name": name_only, "type": kind or "Character"}
            ids[name] = api.post("/entities", json=body).json()["id"]
        return ids[name]

    def say(subject, predicate, value=None, stage=False, **fields):
        if value and value.startswith("@"):
            fields["object_entity_id"] = entity(value[1:])
        elif value:
            fields["object_text"] = value
        body = {"subject_entity_id": entity(subject), "predicate": predicate, **fields}
        return api.post("/claims", json=body, params={"on_conflict": "stage"} if stage else {})

    return say
