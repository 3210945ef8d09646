"""A ranking of waste as a table with bars."""

from datetime import datetime

from rich.cells import cell_len, set_cell_size

from jobgauge.analysis.wording import counted, number
from jobgauge.model.text import printable
from jobgauge.model.waste import Amount, Ranking, Tally

_GAP = "  "
_BAR_WIDTH, _NARROW_BAR_WIDTH, _NARROW = 16, 8, 130
_WIDEST_TEXT = 24
_BOLD, _DIM, _YELLOW, _RESET = "\x1b[1m", "\x1b[2m", "\x1b[33m", "\x1b[0m"
_UNITS = {"cpu": ("CPU hours", "CPUs"), "gpu": ("GPU hours", "GPUs"), "memory": ("GiB hours", "GiB")}
_NOUNS = {"cpu": "CPU", "gpu": "GPU", "memory": "memory"}
_BARS, _FINDING, _UNKNOWN = "", "Commonest finding", "Unmeasured"

_Columns = dict[str, list[str]]  # cells by title, with the total last


def ranking_table(ranking: Ranking, width: int | None, colour: bool, block: str = "█") -> list[str]:
    texts, figures = _columns(
        ranking, block * (_NARROW_BAR_WIDTH if width and width < _NARROW else _BAR_WIDTH)
    )
    columns = {title: _padded(title, cells, is_text=True) for title, cells in texts.items()}
    columns |= {title: _padded(title, cells, title in (_BARS, _FINDING)) for title, cells in figures.items()}
    others = [_title(ranking, resource) for resource in ("memory", "gpu", "cpu") if resource != ranking.sort]
    # In a narrow terminal, these give way in turn.
    for title in (
        "Name",
        "Cluster",
        "Jobs",
        *others,
        _FINDING,
        _BARS,
        "User" if ranking.by == "job" else None,
    ):
        if width and sum(cell_len(cells[0]) + len(_GAP) for cells in columns.values()) > width + len(_GAP):
            columns.pop(title or _BARS, None)
    if colour and _BARS in columns:
        heading, *bars, total = columns[_BARS]
        columns[_BARS] = [heading, *(_YELLOW + bar + _RESET for bar in bars), total]
    heading, *rows, total = (_GAP.join(cells).rstrip() for cells in zip(*columns.values(), strict=True))
    bold, dim, reset = (_BOLD, _DIM, _RESET) if colour else ("", "", "")
    notes = [dim + note + reset for note in _notes(ranking)]
    return [
        _headline(ranking),
        "",
        bold + heading + reset,
        *rows,
        bold + total + reset,
        *([""] if notes else []),
        *notes,
    ]


def _columns(ranking: Ranking, full_bar: str) -> tuple[_Columns, _Columns]:
    rows, every = ranking.rows, [*ranking.rows, ranking.total]
    texts = {ranking.by.capitalize(): [*(_text(row.name) for row in rows), "All"]}
    figures: _Columns = {}
    if ranking.by == "job":
        if len({row.cluster for row in rows} - {None}) > 1:
            texts["Cluster"] = [*(_text(row.cluster) for row in rows), ""]
        texts["User"] = [*(_text(row.user) for row in rows), ""]
        texts["Name"] = [*(_text(row.job_name) for row in rows), ""]
    figures[_BARS] = [*_bars([row.amounts[ranking.sort].wasted or 0 for row in rows], full_bar), ""]
    for resource in dict.fromkeys((ranking.sort, *_UNITS)):
        if resource == ranking.sort or ranking.total.amounts[resource].given:
            figures[_title(ranking, resource)] = _wasted_of_given([row.amounts[resource] for row in every])
    if ranking.by != "job":
        figures["Jobs"] = [f"{row.jobs:,}" for row in every]
        figures[_UNKNOWN] = [f"{row.amounts[ranking.sort].unmeasured_jobs:,}" for row in every]
    figures[_FINDING] = list(map(_commonest, every))
    return texts, figures


def _title(ranking: Ranking, resource: str) -> str:
    return f"{'Idle' if ranking.now else 'Wasted'} {_UNITS[resource][ranking.now]}"


def _text(text: str | None) -> str:
    return printable(text) if text else "-"


def _bars(values: list[float], full_bar: str) -> list[str]:
    most = max(values, default=0)
    return [full_bar[: max(1, round(len(full_bar) * value / most))] if value else "" for value in values]


def _wasted_of_given(amounts: list[Amount]) -> list[str]:
    given = [_figure(amount.given) for amount in amounts]
    room = max(map(len, given))
    return [
        f"{_figure(amount.wasted)}{'+' if amount.unmeasured_jobs and amount.wasted is not None else ' '}"
        f" of {text.rjust(room)}"
        if amount.given != 0
        else "-"
        for amount, text in zip(amounts, given, strict=True)
    ]


def _figure(value: float | None) -> str:
    return "?" if value is None else "<0.01" if 0 < value < 0.005 else number(value)


def _commonest(row: Tally) -> str:
    name, count = next(iter(row.findings.items()), ("-", 1))
    return printable(name) + (f" ({count:,})" if row.jobs > 1 and row.findings else "")


def _padded(title: str, cells: list[str], is_text: bool) -> list[str]:
    width = max(map(cell_len, (title, *cells)))
    if not is_text:
        return [cell.rjust(width) for cell in (title, *cells)]
    width = width if title == _FINDING else min(width, _WIDEST_TEXT)
    return [
        set_cell_size(cell, width) if cell_len(cell) <= width else set_cell_size(cell, width - 1) + "~"
        for cell in (title, *cells)
    ]


def _headline(ranking: Ranking) -> str:
    if ranking.now:
        return f"Idle now, in {counted(ranking.total.jobs, 'running job')}"
    ends = (("from", ranking.since), ("until", ranking.until))
    period = "".join(f" {word} {_clock(moment)}" for word, moment in ends if moment is not None)
    return f"Waste of {counted(ranking.total.jobs, 'job')}{period}"


def _clock(moment: int) -> str:
    return datetime.fromtimestamp(moment).astimezone().strftime("%Y-%m-%d %H:%M")


def _notes(ranking: Ranking) -> list[str]:
    notes = (
        [f"All includes {counted(ranking.rows_left_out, 'more row')}: raise --limit."]
        if ranking.rows_left_out
        else []
    )
    unknown = [
        f"{_NOUNS[resource]} {amount.unmeasured_jobs:,}"
        for resource, amount in ranking.total.amounts.items()
        if amount.unmeasured_jobs and (amount.given or resource == ranking.sort)
    ]
    if unknown:
        notes.append(f"Jobs not measured, or not judged: {', '.join(unknown)}. + is at least, ? is unknown.")
    return notes
