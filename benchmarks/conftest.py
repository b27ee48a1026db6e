"""The table of ratios, printed after the run and, with --write-docs, put into the manual."""

import re
from pathlib import Path

import pytest

PAGE = Path(__file__).parents[1] / "docs" / "performance.md"
HEAD = (
    "| job | ms | slowest other interface | times faster than (target) | second core | memory |\n"
    "|---|--:|---|---|--:|--:|\n"
)
ROWS = {}  # by race's name


def pytest_addoption(parser):
    parser.addoption("--write-docs", action="store_true", help="update these jobs in the manual")


def describe_peer(name, peer, times, slowest):
    if name not in times:
        return f"{name}: not run"
    ratio = times[name] / times["ordsurv"]
    text = f"{name} {ratio:,.{0 if ratio >= 100 else 1}f}x"
    if peer.target is None:
        return text
    if ratio < peer.target:
        return f"{text} ({peer.target:,}, **missed**)"
    if slowest and (least := times[name] / times[slowest]) < peer.target:
        return f"{text} ({peer.target:,}, **missed** from {slowest}: {least:.1f}x)"
    return f"{text} ({peer.target:,})"


def describe(race, times, memory):
    ours, others = times["ordsurv"], times.keys() - {"ordsurv", "two cores", *race.peers}
    slowest = max(others, key=times.get, default=None)
    cells = [
        race.name,
        f"{1000 * ours:,.{3 if ours < 1e-4 else 2 if ours < 0.01 else 1 if ours < 0.1 else 0}f}",
        f"{slowest} {times[slowest] / ours - 1:+.0%}" if slowest else "",
        "; ".join(describe_peer(*peer, times, slowest) for peer in race.peers.items()),
        f"{ours / times['two cores']:.2f}x" if "two cores" in times else "",
        f"{memory:.2f}x" if memory else "",
    ]
    return f"| {' | '.join(cells)} |\n"


@pytest.fixture
def record():
    return lambda race, *figures: ROWS.update({race.name: describe(race, *figures)})


def pytest_terminal_summary(terminalreporter, config):
    terminalreporter.section("ratios")
    terminalreporter.write(HEAD + "".join(ROWS.values()))
    if config.getoption("--write-docs"):
        from test_races import RACES

        old = re.search(r"(?m)^\| job \| ms .*\n(\|.*\n)*", PAGE.read_text()).group()
        rows = {row.split("|")[1].strip(): row for row in old.splitlines(keepends=True)} | ROWS
        new = HEAD + "".join(rows[name] for name in RACES if name in rows)
        PAGE.write_text(PAGE.read_text().replace(old, new))
