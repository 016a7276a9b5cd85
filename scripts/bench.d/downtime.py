"""usage: downtime.py SOURCE_EVENTS DESTINATION_EVENTS

Prints the median seconds from each guest's stop on one host to its resumption on the other,
from the output of `virsh event --timestamp`.
"""

import re
import sys
from datetime import datetime
from pathlib import Path
from statistics import median


def first(path, kind):
    found = re.findall(rf"^(.*?): event 'lifecycle' for domain '(.*)': {kind}", Path(path).read_text(), re.M)
    return {guest: datetime.fromisoformat(at) for at, guest in reversed(found)}


stopped, resumed = first(sys.argv[1], "Suspended"), first(sys.argv[2], "Resumed")
if not stopped or stopped.keys() != resumed.keys():
    sys.exit(f"bench: {len(stopped)} guests stopped, and {len(resumed)} resumed")
print("downtime", median((resumed[guest] - at).total_seconds() for guest, at in stopped.items()))
