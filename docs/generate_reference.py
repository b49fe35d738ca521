"""Rewrites the generated parts of the manual: `python docs/generate_reference.py`."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from loregraph import Library, Settings
from loregraph.settings import variable
from loregraph_api.cli import loregraph
from loregraph_api.cli.settings import flag
from loregraph_api.cookbook import recipes
from loregraph_api.http.app import create_app

PAGES = [Path(__file__).parent / "reference" / name for name in ("cli.md", "http.md", "sparql.md")]
GENERATED = re.compile(r"(<!-- generated: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)
COMMON = {"data", "url", "token", "as_json", "help"}


def regenerated(page: Path) -> str:
    parts = {"routes": routes, "commands": commands, "settings": settings, "cookbook": cookbook}

    def fill(match: re.Match[str]) -> str:
        return "\n".join([match[1], *(f"{block}\n" for block in parts[match[2]]()), match[3]])

    return GENERATED.sub(fill, page.read_text(encoding="utf-8"))


def routes() -> Iterator[str]:
    with Library() as library:
        schema = create_app(library).openapi()
    by_tag = defaultdict(list)
    for path, operations in schema["paths"].items():
        for method, operation in operations.items():
            route = f"`{method.upper()} {path.replace('/worlds/{world_id}', 'W')}`"
            does = operation.get("description") or operation["summary"].capitalize() + "."
            takes = inputs(operation, schema["components"]["schemas"])
            by_tag[operation.get("tags", ["Other"])[0]].append(
                [route, does.partition("\n\n")[0], ", ".join(takes)]
            )
    for tag, rows in sorted(by_tag.items()):
        yield f"### {tag}"
        yield table(["route", "does", "takes"], rows)


def inputs(operation: dict[str, Any], models: dict[str, Any]) -> Iterator[str]:
    content = operation.get("requestBody", {}).get("content", {})
    body = content.get("application/json", {}).get("schema", {})
    for choice in body.get("anyOf", [body]):
        model = models.get(choice.get("$ref", "").rpartition("/")[2], {})
        for name in model.get("properties", {}):
            yield f"**`{name}`**" if name in model.get("required", []) else f"`{name}`"
    for parameter in operation.get("parameters", []):
        if parameter["in"] == "query":
            yield f"`?{parameter['name']}`"


def commands(parent: click.Context | None = None) -> Iterator[str]:
    parent = parent or click.Context(loregraph, info_name="loregraph", **loregraph.context_settings)
    for name in parent.command.list_commands(parent):
        command = parent.command.get_command(parent, name)
        context = click.Context(command, parent, name)
        if isinstance(command, click.Group):
            yield from commands(context)
            continue
        usage = [piece for piece in command.collect_usage_pieces(context) if piece != "[OPTIONS]"]
        yield f"### `{' '.join([context.command_path, *usage])}`"
        yield " ".join(command.help.split())
        rows = [
            [f"`{option.get_help_record(context)[0]}`", described(option)]
            for option in command.params
            if isinstance(option, click.Option) and option.name not in COMMON
        ]
        if rows:
            yield table(["option", "meaning"], rows)


def described(option: click.Option) -> str:
    default = f" By default, `{option.default}`." if option.show_default else ""
    return f"{option.help}{default}" + (f" Also `{option.envvar}`." if option.envvar else "")


def settings() -> Iterator[str]:
    rows = [
        [
            f"`{flag(name)}`",
            f"`{variable(name)}`",
            "" if field.default is None else f"`{field.default}`",
            field.description,
        ]
        for name, field in Settings.model_fields.items()
    ]
    yield table(["flag", "variable", "default", "meaning"], rows)


def cookbook() -> Iterator[str]:
    for recipe in recipes():
        yield f"### {recipe.question}"
        yield f"[{recipe.file}](../../examples/queries/{recipe.file}). {recipe.remark}".strip()
        code = [line for line in recipe.query.splitlines() if not line.startswith("#")]
        yield "\n".join(["```sparql", *code, "```"])


def table(headings: list[str], rows: list[list[str]]) -> str:
    cells = [[" ".join(cell.split()).replace("|", r"\|") for cell in row] for row in rows]
    return "\n".join(
        f"| {' | '.join(row)} |" for row in [headings, ["---"] * len(headings), *cells]
    )


if __name__ == "__main__":
    for page in PAGES:
        page.write_text(regenerated(page), encoding="utf-8")
