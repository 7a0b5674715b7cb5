"""Takes stacks in many shapes, and writes beside each NAME.expected, as Python itself sees it."""

import asyncio
import ctypes
import os
import sys
import threading
from collections.abc import Iterator
from types import FrameType
from typing import Optional

# ctypes drops the GIL around calls through the first, and keeps it through the second.
WITHOUT_GIL = ctypes.CDLL(sys.argv[1])
WITH_GIL = ctypes.PyDLL(sys.argv[1])


def expect(name: str) -> bytes:
    frame: Optional[FrameType] = sys._getframe(1)
    with open(name + ".expected", "w", encoding="utf-8") as file:
        while frame:
            code = frame.f_code
            print(
                f"{os.path.basename(code.co_filename)}:{frame.f_lineno} {code.co_name}", file=file
            )
            frame = frame.f_back
    return name.encode()


def take(name: str) -> int:
    WITHOUT_GIL.probe(expect(name + ".dropped"))
    WITH_GIL.probe(expect(name + ".held"))
    return 0


def generate() -> Iterator[int]:
    yield 1
    yield take("generator")


async def coroutine() -> None:
    await asyncio.sleep(0)
    take("coroutine")


class Layer:
    def __init__(self, last: bool) -> None:
        if last:
            take("specialised")

    def __call__(self) -> None:
        sorted([1], key=lambda _: take("through_c"))


def take_beside_a_busy_thread() -> None:
    thread = threading.Thread(target=take, args=("thread",))
    thread.start()
    while thread.is_alive():
        _ = [str(number) for number in range(100)]


take("module")
list(generate())
asyncio.run(coroutine())
# Often enough for the interpreter to inline the call of __init__.
for round_number in range(3000):
    layer = Layer(round_number == 2999)
layer()
take_beside_a_busy_thread()
for word in ("größe", "大小", "\U00020000"):
    exec(compile(f"def {word}():\n    take('{word}')\n{word}()", f"/src/{word}.py", "exec"))
