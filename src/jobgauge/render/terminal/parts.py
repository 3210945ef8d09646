"""What every view for the terminal is built from. Strings go in as `Text`, so that none is read as markup."""

from collections.abc import Iterable

from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from jobgauge.model.text import printable

_WIDTH_IN_FILES = 120
# Used, possibly used, unused; and the heights of a sparkline.
_BLOCKS, _ASCII_BLOCKS = ("█▒░", "▁▂▃▄▅▆▇█"), ("#+.", "_.-:=+*#")


def open_console() -> Console:
    console = Console(highlight=False)
    if not console.is_terminal:
        console.width = max(console.width, _WIDTH_IN_FILES)
    return console


def blocks_of(console: Console) -> tuple[str, str]:
    return _ASCII_BLOCKS if console.options.ascii_only else _BLOCKS


def print_unpadded(console: Console, part: RenderableType) -> None:
    """Rich pads a table's cells, and the spaces would be pasted along with the text."""
    for segments in console.render_lines(part, pad=False):
        line = Text.assemble(*((segment.text, segment.style or "") for segment in segments))
        line.rstrip()
        console.print(line, soft_wrap=True)


def grid(rows: Iterable[tuple[Text, ...]]) -> RenderableType:
    listed = list(rows)
    table = Table.grid(padding=(0, 2))
    columns = len(listed[0]) if listed else 0
    for column in range(columns):
        table.add_column(no_wrap=column < columns - 1, overflow="fold")
    for row in listed:
        table.add_row(*row)
    return Padding(table, (0, 0, 0, 2), expand=False)


def heading(title: str) -> Text:
    return Text(f"\n{title}", "bold")


def plain(text: str, style: str = "") -> Text:
    return Text(printable(text), style)
