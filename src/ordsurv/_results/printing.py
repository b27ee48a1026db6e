"""A result as text for a terminal and as HTML for a notebook."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from html import escape
from itertools import accumulate, chain, pairwise

from ordsurv._arrays import Floats

COLUMNS = ("estimate", "std_error", "z", "p", "lower", "upper")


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


def _amounts(values: list[float]) -> list[str]:
    return [f"{x:.4f}" if 0.01 <= abs(x) < 1e6 or x == 0 else f"{x:.3e}" for x in values]


def _blocks(summary: Floats, sections: Sequence[Section], indent: str) -> list[list[list[str]]]:
    """For each section, a heading row and then its parameters' rows. `summary` is by COLUMNS."""
    estimate, error, z, p, lower, upper = summary.tolist()
    tests = [f"{x:.2f}" for x in z], ["<1e-16" if x < 1e-16 else f"{x:.3g}" for x in p]
    cells = _amounts(estimate), _amounts(error), *tests, _amounts(lower), _amounts(upper)
    rows = [*zip(*cells, strict=True)]
    return [
        [
            [section.title, *COLUMNS],
            *[
                [f"{indent}{label}", *rows[position]]
                for label, position in zip(section.labels, section.positions, strict=True)
            ],
        ]
        for section in sections
        if section.labels
    ]


def as_text(heading: Sequence[str], summary: Floats, sections: Sequence[Section]) -> str:
    blocks = _blocks(summary, sections, "  ")
    widths = [max(map(len, cells)) for cells in zip(*chain(*blocks), strict=True)]

    def line(row: list[str]) -> str:
        cells = map(str.rjust, row[1:], widths[1:], strict=True)
        return "  ".join([row[0].ljust(widths[0]), *cells])

    return "\n\n".join(["\n".join(heading), *("\n".join(map(line, block)) for block in blocks)])


def as_html(heading: Sequence[str], summary: Floats, sections: Sequence[Section]) -> str:
    def line(row: list[str], tag: str) -> str:
        label, *cells = map(escape, row)
        numbers = "".join(f"<{tag}>{cell}</{tag}>" for cell in cells)
        return f'<tr><{tag} style="text-align: left">{label}</{tag}>{numbers}</tr>'

    title, *facts = map(escape, heading)
    bodies = "".join(
        f"<tbody>{line(head, 'th')}{''.join(line(row, 'td') for row in rows)}</tbody>"
        for head, *rows in _blocks(summary, sections, "")
    )
    return (
        f"<div><p><strong>{title}</strong><br>{'<br>'.join(facts)}</p><table>{bodies}</table></div>"
    )
