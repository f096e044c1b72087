"""How much more memory this process may take."""

import math
import os
import re
import resource
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

PROC, CGROUPS = Path("/proc"), Path("/sys/fs/cgroup")
# The key in /proc/self/status, the flag and the overhead. Threads reserve more than they touch.
ULIMITS = {resource.RLIMIT_AS: ("VmSize", "v", 1.3), resource.RLIMIT_DATA: ("VmData", "d", 1.0)}


class Room(NamedTuple):
    size: float  # bytes
    where: str  # what sets it, in words that follow "is free"
    overhead: float = 1  # what it counts for each byte that is used


def room() -> Room:
    """The least that the machine, the control groups of a container or a job, and ulimit leave."""
    return min(_on_machine(), *_in_cgroups(), room_under_ulimit(), key=_usable)


def room_under_ulimit() -> Room:
    used, rooms = _numbers(PROC / "self/status"), [Room(math.inf, "")]
    for kind, (key, flag, overhead) in ULIMITS.items():
        if (limit := resource.getrlimit(kind)[0]) != resource.RLIM_INFINITY:
            left = limit - 1024 * used.get(key, 0)
            rooms.append(Room(left, f"under `ulimit -{flag}`", overhead))
    return min(rooms, key=_usable)


def size_text(size: float) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{max(size, 0) / 1e6:.0f} MB"


def _usable(free: Room) -> float:
    return free.size / free.overhead


def _on_machine() -> Room:
    told = _numbers(PROC / "meminfo")
    if "MemAvailable" not in told:  # macOS, which swaps as it needs to
        return Room(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"), "on this machine")
    return Room(1024 * (told["MemAvailable"] + told.get("SwapFree", 0)), "on this machine")


def _in_cgroups() -> Iterator[Room]:
    """A limit may be on any group above ours. Cached files give way, and so do not count."""
    for controllers, group in re.findall(r"(?m)^\d+:([^:]*):/(.*)$", _text(PROC / "self/cgroup")):
        if not controllers:  # version 2
            root, file, key = CGROUPS, "memory.max", "anon"
        elif "memory" in controllers.split(","):
            root, file, key = CGROUPS / "memory", "memory.limit_in_bytes", "total_rss"
        else:
            continue
        for folder in Path(group), *Path(group).parents:
            if (limit := _text(root / folder / file).strip()).isdigit():
                used = _numbers(root / folder / "memory.stat").get(key, 0)
                yield Room(int(limit) - used, "under the limit of this container or job")


def _numbers(path: Path) -> dict[str, int]:
    return {key: int(value) for key, value in re.findall(r"(?m)^(\w+):?\s+(\d+)", _text(path))}


def _text(path: Path) -> str:
    try:
        return path.read_text()
    except OSError:  # which of these files exist depends on the system
        return ""
