"""The table of ratios, printed after the run and, with --write-docs, put into the manual."""

import re
from pathlib import Path

import pytest

PAGE = Path(__file__).parents[1] / "docs" / "performance.md"
MEASURED = {}  # by race's name: the race, and its figures by entrant


def pytest_addoption(parser):
    parser.addoption("--write-docs", action="store_true", help="update these jobs in the manual")


@pytest.fixture
def record():
    def keep(race, entrant, figure):
        MEASURED.setdefault(race.name, (race, {}))[1][entrant] = figure

    return keep


def describe_peer(name, peer, figures):
    if name not in figures:
        return f"{name}: not run"
    ratio = figures[name] / figures["ordsurv"]
    text = f"{name} {ratio:,.{0 if ratio >= 100 else 1}f}x"
    if peer.target is None:
        return text
    return f"{text} ({peer.target:,}{'' if ratio >= peer.target else ', **missed**'})"


def table():
    lines = [
        "| job | ms | times faster than (target) | second core | memory |",
        "|---|--:|---|--:|--:|",
    ]
    for race, figures in MEASURED.values():
        if "ordsurv" not in figures:
            continue
        ours = figures["ordsurv"]
        cells = [
            race.name,
            f"{1000 * ours:,.{2 if ours < 0.01 else 1 if ours < 0.1 else 0}f}",
            "; ".join(describe_peer(*peer, figures) for peer in race.peers.items()),
            f"{ours / figures['two cores']:.2f}x" if "two cores" in figures else "",
            f"{figures['memory']:.1f}x" if "memory" in figures else "",
        ]
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines) + "\n"


def pytest_terminal_summary(terminalreporter, config):
    terminalreporter.section("ratios")
    terminalreporter.write(table())
    if config.getoption("--write-docs"):
        old = re.search(r"(?m)^\| job \|.*\n(\|.*\n)*", PAGE.read_text()).group()
        rows = {row.split("|")[1]: row for row in (old + table()).splitlines(keepends=True)}
        PAGE.write_text(PAGE.read_text().replace(old, "".join(rows.values())))
