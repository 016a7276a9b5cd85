"""Runs a command, and writes its stdout, stderr and figures to files in a folder.

Figures are lines of NAME VALUE. Times are seconds from the launch; `wall` ends at the exit.
"""

import argparse
import ctypes
import json
import os
import select
import statistics
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from pathlib import Path

IN_MODIFY = 2
PATIENCE = 600


class Consoles:
    """Notes when READY reaches each file in a folder, and sleeps in between."""

    def __init__(self, folder):
        self.folder = folder
        libc = ctypes.CDLL(None, use_errno=True)
        self.events = libc.inotify_init1(os.O_CLOEXEC)
        if self.events < 0 or libc.inotify_add_watch(self.events, bytes(folder), IN_MODIFY) < 0:
            sys.exit(f"bench: watch {folder}: {os.strerror(ctypes.get_errno())}")
        self.cancelled, self.canceller = os.pipe()

    def cancel(self):
        os.close(self.canceller)

    def wait(self, guests):
        ready = {}
        while len(ready) < guests:
            woken, _, _ = select.select([self.events, self.cancelled], [], [], PATIENCE)
            if woken != [self.events]:
                break
            os.read(self.events, 65536)
            for entry in os.scandir(self.folder):
                if entry.name not in ready and b"READY" in Path(entry).read_bytes():
                    ready[entry.name] = time.time()
        return list(ready.values())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--consoles", type=Path, help="take `ready`, `mean` and `last` from the consoles here")
    parser.add_argument("--guests", type=int, help="how many consoles to wait for")
    parser.add_argument("--outcome", action="store_true", help="take them, and `deeds`, from vclab's JSON")
    parser.add_argument("--memory", action="store_true", help="add `memory`, the peak resident set in MiB")
    split = sys.argv.index("--")
    args, command = parser.parse_args(sys.argv[1:split]), sys.argv[split + 1 :]
    stdout, stderr, memory = (args.folder / name for name in ("stdout", "stderr", "memory"))
    # A child of ours would count Python's own memory, from before its exec.
    wrapper = ["/usr/bin/time", "-f", "%M", "-o", memory] if args.memory else []

    with stdout.open("w") as out, stderr.open("w") as err, ThreadPoolExecutor() as pool:
        if args.consoles:
            consoles = Consoles(args.consoles)
            watching = pool.submit(consoles.wait, args.guests)
        # The wall clock, because vclab's stamps are compared with it.
        launch = time.time()
        status = subprocess.call(wrapper + command, stdout=out, stderr=err)
        figures = {"wall": time.time() - launch}
        if status != 0:
            if args.consoles:
                consoles.cancel()
            sys.exit(f"bench: exit status {status} from {' '.join(command)}\n{stdout.read_text()}{stderr.read_text()}")
        ready = watching.result() if args.consoles else []

    if args.outcome:
        outcome = json.loads(stdout.read_text())
        ready = [datetime.fromisoformat(pod["ready"]).timestamp() for pod in outcome["pods"]]
        figures["deeds"] = len(outcome["done"]) + len(ready)
    figures["ready"] = len(ready)
    if ready:
        if min(ready) < launch:
            sys.exit("bench: a guest was ready before the launch")
        figures.update(mean=statistics.fmean(ready) - launch, last=max(ready) - launch)
    if args.memory:
        figures["memory"] = int(memory.read_text()) / 1024
    (args.folder / "figures").write_text("".join(f"{name} {value}\n" for name, value in figures.items()))


main()
