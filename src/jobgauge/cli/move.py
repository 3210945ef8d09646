"""`jobgauge move`."""

import json
import re
from typing import Annotated

import typer

from jobgauge.cli.common.options import DataOption, settings_with
from jobgauge.cli.common.progress import shown_progress
from jobgauge.model.errors import BadInputError
from jobgauge.model.text import printable

_PASSWORD = re.compile(r"^(\w+://[^:@/]*:)[^@/]*(?=@)|([?&]\w*password=)[^&]*")


def move(
    url: Annotated[str, typer.Argument(metavar="URL", help="An empty database: postgresql://USER@HOST/NAME")],
    data: DataOption = None,
) -> None:
    """Copy the data folder's database to PostgreSQL, and verify the copy. Stop the server first."""
    from jobgauge.store.upkeep.move import move_to_postgresql

    settings = settings_with(data)
    if not url:
        raise BadInputError("the URL is empty")
    if settings.database not in ("", url):
        raise BadInputError(
            "the setting `database` names another database: to leave that, back up and restore"
        )
    with shown_progress() as show:
        rows = move_to_postgresql(settings.data_folder, url, show)
    shown = _PASSWORD.sub(r"\1\2PASSWORD", url)
    print(printable(f"Copied and verified {rows:,} rows. {settings.data_folder} is unchanged."))
    print("Add this setting to the server's config.toml, and start it:")
    print(printable(f"database = {json.dumps(shown, ensure_ascii=False)}"))
