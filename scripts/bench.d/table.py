"""usage: table.py ROWS SAMPLES [--verdicts]

A row is CASE FIGURE LABEL UNIT PEER [KIND TARGET], with tabs; a sample is CASE SIDE FIGURE VALUE.
"""

import sys
from collections import defaultdict
from pathlib import Path
from statistics import median


def judge(ours, theirs, unit, kind=None, target=None):
    """Returns the ratio, the target and whether it is met."""
    if kind == "speedup":
        return f"{theirs / ours:.2f}x as fast", f"at least {target}x", theirs / ours >= float(target)
    ratio = f"{ours / theirs:.2f}x the peer's"
    if kind == "lag":
        return ratio, f"at most {target}x", ours / theirs <= float(target)
    if kind == "under":
        return ratio, f"under {target} {unit}", ours < float(target)
    if kind is None:
        return ratio, "none", None
    sys.exit(f"bench: no kind of target is called {kind}")


def summary(values, unit):
    places = 3 if median(values) < 1 else 1 if median(values) >= 10 else 2
    return f"{median(values):.{places}f} {unit} ({min(values):.{places}f}-{max(values):.{places}f})"


def main():
    rows, lines = (Path(name).read_text().splitlines() for name in sys.argv[1:3])
    verdicts = "--verdicts" in sys.argv[3:]
    samples = defaultdict(list)
    for line in lines:
        case, side, figure, value = line.split()
        samples[case, side, figure].append(float(value))

    table = [["case", "figure", "vclab", "peer", "", "ratio", "target", ""]]
    for row in rows:
        case, figure, label, unit, peer, *goal = row.rstrip("\t").split("\t")
        ours, theirs = samples[case, "vclab", figure], samples[case, "peer", figure]
        ratio, target, met = judge(median(ours), median(theirs), unit, *goal)
        verdict = "" if met is None or not verdicts else "met" if met else "MISSED"
        table.append([case, label, summary(ours, unit), peer, summary(theirs, unit), ratio, target, verdict])

    widths = [max(map(len, column)) for column in zip(*table)]
    for row in table:
        print("  ".join(map(str.ljust, row, widths)).rstrip())
    if not verdicts:
        print("\nNo verdicts: the targets are for the default GUESTS and IMAGE_MIB.")


main()
