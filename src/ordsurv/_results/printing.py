"""A result as text for a terminal and as HTML for a notebook."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from html import escape
from itertools import accumulate, pairwise

import pandas as pd

_FORMATS = {"z": "{:.2f}", "p": "{:.3g}"}


@dataclass(frozen=True)
class Section:
    title: str
    labels: Sequence[str]  # as shown
    positions: Sequence[int]  # in the summary


def sections_of(parts: Mapping[str, Sequence[str]]) -> list[Section]:
    """From the parameters' names by title, in the summary's order."""
    ends = accumulate(map(len, parts.values()), initial=0)
    return [
        Section(title, names, range(*span))
        for (title, names), span in zip(parts.items(), pairwise(ends), strict=True)
    ]


def _cell(column: str, value: float) -> str:
    if column == "p" and value < 1e-16:
        return "<1e-16"
    fixed = value == 0 or 0.01 <= abs(value) < 1e6
    return _FORMATS.get(column, "{:.4f}" if fixed else "{:.3e}").format(value)


def _blocks(summary: pd.DataFrame, sections: Sequence[Section]) -> list[list[list[str]]]:
    """For each section, a heading row and then its parameters' rows."""
    columns, values = list(summary.columns), summary.to_numpy()
    return [
        [
            [section.title, *columns],
            *(
                [label, *map(_cell, columns, values[position].tolist(), strict=True)]
                for label, position in zip(section.labels, section.positions, strict=True)
            ),
        ]
        for section in sections
        if section.labels
    ]


def as_text(heading: Sequence[str], summary: pd.DataFrame, sections: Sequence[Section]) -> str:
    blocks = _blocks(summary, sections)
    for block in blocks:
        for row in block[1:]:
            row[0] = f"  {row[0]}"
    all_rows = [row for block in blocks for row in block]
    widths = [max(map(len, cells)) for cells in zip(*all_rows, strict=True)]

    def line(row: list[str]) -> str:
        cells = map(str.rjust, row[1:], widths[1:], strict=True)
        return "  ".join([row[0].ljust(widths[0]), *cells])

    return "\n\n".join(["\n".join(heading), *("\n".join(map(line, block)) for block in blocks)])


def as_html(heading: Sequence[str], summary: pd.DataFrame, sections: Sequence[Section]) -> str:
    def line(row: list[str], tag: str) -> str:
        label, *cells = map(escape, row)
        numbers = "".join(f"<{tag}>{cell}</{tag}>" for cell in cells)
        return f'<tr><{tag} style="text-align: left">{label}</{tag}>{numbers}</tr>'

    title, *facts = map(escape, heading)
    bodies = "".join(
        f"<tbody>{line(head, 'th')}{''.join(line(row, 'td') for row in rows)}</tbody>"
        for head, *rows in _blocks(summary, sections)
    )
    return (
        f"<div><p><strong>{title}</strong><br>{'<br>'.join(facts)}</p><table>{bodies}</table></div>"
    )
