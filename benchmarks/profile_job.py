"""Where a job's time goes, C frames included: make profile JOB="Cox, 400,000"."""

import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from time import perf_counter

from test_races import RACES

SECONDS = 5


def repeat(name):
    race = RACES[name]
    data = race.data()
    race.ours(data, 1)
    start = perf_counter()
    while perf_counter() - start < SECONDS:
        timed(race, data)


def timed(race, data):
    return race.ours(data, 1)


def report(name):
    with tempfile.TemporaryDirectory() as folder:
        samples = Path(folder, "samples")
        spy = [Path(sys.executable).with_name("py-spy"), "record", "--native", "--function"]
        job = [sys.executable, __file__, "--repeat", name]
        subprocess.run([*spy, "-r", "50", "-f", "raw", "-o", samples, "--", *job], check=False)
        lines = [line.rpartition(" ") for line in samples.read_text().splitlines()]
    stacks = [(stack.split(";"), int(count)) for stack, _, count in lines if "timed (" in stack]
    innermost, python = Counter(), Counter()
    for frames, count in stacks:
        innermost[frames[-1]] += count
        python[next(frame for frame in reversed(frames) if ".py:" in frame)] += count
    for title, counts in [("innermost frame", innermost), ("innermost Python frame", python)]:
        print(f"\n{name}, by {title}")
        for frame, count in counts.most_common(15):
            print(f"{count / counts.total():6.1%}  {frame}")


if __name__ == "__main__":
    if sys.argv[1] == "--repeat":
        repeat(sys.argv[2])
    elif matches := [name for name in RACES if sys.argv[1] and name.startswith(sys.argv[1])]:
        report(matches[0])
    else:
        sys.exit("JOB must be the start of one of these:\n" + "\n".join(RACES))
