"""The part of the surface that JSON Schema describes: HTTP and the MCP tools."""

from loregraph_api.http.app import create_app
from loregraph_api.mcp.server import TOOLS
from loregraph_api.mcp.tool import Access, AccessLevel

from .promises import Part


def http(library):
    document = create_app(library).openapi()
    reader = SchemaReader(document["components"]["schemas"])
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            route = f"http {method.upper()} {path.replace('/worlds/{world_id}', 'W')}"
            reader.surface[f"{route} takes"] = dict(reader.inputs(operation))
            reader.surface[f"{route} gives"] = {
                status: Part(values=reader.content(response, "response"))
                for status, response in operation["responses"].items()
            }
    return reader.surface


def mcp():
    reader = SchemaReader({})
    for tool in TOOLS:
        described = tool.described(Access(AccessLevel.RESOLVE))
        reader.surface[f"mcp {described.name}"] = reader.fields(described.input_schema, "request")
    return reader.surface


class SchemaReader:
    def __init__(self, models):
        self.models = models
        self.surface = {}

    def inputs(self, operation):
        for each in operation.get("parameters", []):
            if each["in"] != "path":
                name = ("?" if each["in"] == "query" else f"{each['in']}.") + each["name"]
                values = self.values(each["schema"], "request") - {"null"}
                yield name, Part(each.get("required", False), values)
        if body := operation.get("requestBody"):
            yield "body", Part(body.get("required", False), self.content(body, "request"))

    def content(self, holder, side):
        found = frozenset()
        for media_type, content in holder.get("content", {}).items():
            is_model = media_type == "application/json" and content.get("schema")
            found |= self.values(content["schema"], side) if is_model else {media_type}
        return found

    def fields(self, schema, side):
        # A field that a response gains asks nothing of the caller.
        required = schema.get("required", []) if side == "request" else []
        return {
            name: Part(name in required, self.values(field, side))
            for name, field in schema.get("properties", {}).items()
        }

    def values(self, schema, side):
        if "$ref" in schema:
            return self.model(schema["$ref"].rpartition("/")[2], side)
        if choices := schema.get("anyOf") or schema.get("oneOf"):
            return frozenset().union(*(self.values(choice, side) for choice in choices))
        if "enum" in schema or "const" in schema:
            return frozenset(map(str, schema.get("enum") or [schema["const"]]))
        if "items" in schema:
            return frozenset(f"[{value}]" for value in self.values(schema["items"], side))
        return frozenset([schema.get("type", "any")])

    def model(self, reference, side):
        schema = self.models[reference]
        if "properties" not in schema:
            return self.values(schema, side)
        name = reference.removesuffix("-Input").removesuffix("-Output")
        thing = f"http {side} {name}"
        if thing not in self.surface:
            # Entered first, since a model can hold itself.
            self.surface[thing] = {}
            self.surface[thing] = self.fields(schema, side)
        return frozenset([name])
