"""How many cores this process may really use."""

import math
import os
from pathlib import Path

_CGROUP = Path("/sys/fs/cgroup")
_QUOTA_FILES = (("cpu.max",), ("cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"))  # v2, v1


def usable_cores(cgroup: Path = _CGROUP) -> int:
    """The CPU set, capped by a container's quota."""
    has_affinity = hasattr(os, "sched_getaffinity")
    cores = len(os.sched_getaffinity(0)) if has_affinity else os.cpu_count() or 1
    for names in _QUOTA_FILES:
        if (cgroup / names[0]).exists():
            quota, period = " ".join((cgroup / name).read_text() for name in names).split()
            if quota.isdigit():  # "max" or -1 means no quota
                return max(1, min(cores, math.ceil(int(quota) / int(period))))
    return cores
