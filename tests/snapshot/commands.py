"""The commands with their flags, and the settings."""

import click

from loregraph import Settings
from loregraph.settings import variable

from .promises import Part


def commands(context):
    surface = {f"command {context.command_path}": dict(parameters(context))}
    if isinstance(context.command, click.Group):
        for name in context.command.list_commands(context):
            command = context.command.get_command(context, name)
            surface |= commands(click.Context(command, context, name))
    return surface


def parameters(context):
    position = 0
    for each in context.command.get_params(context):
        part = Part(each.required, frozenset(map(str, getattr(each.type, "choices", ()))))
        if isinstance(each, click.Argument):
            position += 1
            yield f"{position}.{each.name.upper()}", part
        else:
            yield from ((flag, part) for flag in [*each.opts, *each.secondary_opts])
            if each.envvar:
                yield f"${each.envvar}", Part()


def settings():
    fields = Settings.model_fields.items()
    return {"settings": {variable(name): Part(field.is_required()) for name, field in fields}}
