"""The pace of garbage collection in gastudy's own processes. A caller's process is left as it is."""

import gc

# At Python's default, collecting garbage is a tenth of a command's time, most of it as libraries load and unload.
_ALLOCATIONS_BETWEEN_COLLECTIONS = 50_000


def collect_seldom() -> None:
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
