"""How the benchmark drives a peer: a request a line on standard input, a reply a line on descriptor 3."""

import json
import os
import sys
import traceback
from collections.abc import Callable, Mapping

Settings = Mapping[str, str]


def serve(workloads: Mapping[str, Callable[[str, Settings], object]]) -> None:
    """Makes a workload for each new folder, and calls the methods that requests name."""
    opened: dict[str, object] = {}
    with os.fdopen(3, "w", buffering=1) as replies:
        for line in sys.stdin:
            request = json.loads(line)
            folder, failure = request["folder"], ""
            try:
                if request["action"] == "open":
                    opened[folder] = workloads[request["workload"]](folder, request["settings"])
                else:
                    getattr(opened[folder], request["action"])()
            except Exception:
                failure = traceback.format_exc()
            print(json.dumps(failure), file=replies)
