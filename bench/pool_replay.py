"""Replays an allocation history on libcuwhy-pool."""

import ctypes
from collections.abc import Iterable, Sequence
from pathlib import Path

from harness import Failure


def replay(library: Path, events: Iterable[Sequence[int]]) -> tuple[int, int]:
    """Returns the peak of the bytes asked for, and the peak that the pool reserved."""
    cuwhy = ctypes.CDLL(str(library))
    cuwhy.cuwhy_pool_strerror.restype = ctypes.c_char_p

    def check(status: int) -> None:
        if status:
            raise Failure(cuwhy.cuwhy_pool_strerror(status).decode())

    pool, stream = ctypes.c_void_p(), ctypes.c_void_p()
    check(cuwhy.cuwhy_pool_create(None, ctypes.byref(pool)))
    check(cuwhy.cuwhy_pool_register(pool, None, ctypes.byref(stream)))
    live: dict[int, tuple[ctypes.c_void_p, int]] = {}
    live_bytes = peak_bytes = 0
    for address, size in events:
        if size:
            block = ctypes.c_void_p()
            check(cuwhy.cuwhy_pool_alloc(stream, ctypes.c_size_t(size), ctypes.byref(block)))
            live[address] = block, size
            live_bytes += size
            peak_bytes = max(peak_bytes, live_bytes)
        elif address in live:  # else it was allocated before the history began
            block, size = live.pop(address)
            check(cuwhy.cuwhy_pool_free(stream, block))
            live_bytes -= size
    stats = (ctypes.c_uint64 * 6)(48)  # struct cuwhy_pool_stats, which ends with the peak
    check(cuwhy.cuwhy_pool_get_stats(pool, stats))
    cuwhy.cuwhy_pool_destroy(pool)
    return peak_bytes, stats[5]
