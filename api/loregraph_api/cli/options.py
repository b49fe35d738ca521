"""The options that commands share."""

from pathlib import Path

import click
from platformdirs import user_data_path

data_option = click.option(
    "--data",
    type=click.Path(file_okay=False, path_type=Path),
    default=lambda: user_data_path("loregraph", appauthor=False),
    envvar="LOREGRAPH_DATA",
    show_envvar=True,
    metavar="DIR",
    help="The folder that holds your worlds. By default, your user data folder.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, for programs.")
