"""A flag and a variable for each field of `loregraph.Settings`."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import click

from loregraph_api.failure import Failure

if TYPE_CHECKING:
    from loregraph import Settings


class CommandWithSettings(click.Command):
    """Its function gets the settings as keywords, to hand to `settings_from`."""

    @cached_property
    def _settings(self) -> list[click.Parameter]:
        return list(setting_options())

    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        inherited = super().get_params(ctx)
        own = len(self.params)
        return [*inherited[:own], *self._settings, *inherited[own:]]


def setting_options() -> list[click.Option]:
    from loregraph.settings import Settings, variable

    options = []
    for name, field in Settings.model_fields.items():
        switch = field.annotation is bool
        options.append(
            click.Option(
                [f"{flag(name)}/--no-{flag(name)[2:]}" if switch else flag(name)],
                # Values stay text: the model alone reads and checks them.
                default=None,
                envvar=variable(name),
                show_envvar=True,
                show_default=field.default is not None and str(field.default),
                metavar="NUMBER" if field.annotation in (int, float) else None,
                help=field.description,
            )
        )
    return options


def settings_from(given: dict[str, Any]) -> "Settings":
    from pydantic import ValidationError

    from loregraph.settings import Settings, variable

    try:
        return Settings.model_validate({k: v for k, v in given.items() if v is not None})
    except ValidationError as error:
        problem = error.errors()[0]
        names = [f"{flag(str(name))} ({variable(str(name))})" for name in problem["loc"][:1]]
        raise Failure(
            f"{''.join(names) or 'The settings'} cannot be used: {problem['msg']}."
        ) from None


def flag(setting: str) -> str:
    return "--" + setting.replace("_", "-")
