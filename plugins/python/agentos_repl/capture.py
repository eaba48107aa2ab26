"""Keeps the start and the end of what is printed, however much that is."""

import io
from typing import Any

# Together about 3,000 tokens, which leaves a small model room to think.
MAX_HEAD_BYTES = 8_000
MAX_TAIL_BYTES = 4_000


class _HeadTailBuffer(io.RawIOBase):
    def __init__(self) -> None:
        self.head = bytearray()
        self.tail = bytearray()
        self.size = 0

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        view = memoryview(data).cast("B")
        room = MAX_HEAD_BYTES - len(self.head)
        self.head += view[:room]
        self.tail += view[room:][-MAX_TAIL_BYTES:]
        del self.tail[:-MAX_TAIL_BYTES]
        self.size += len(view)
        return len(view)

    def close(self) -> None:
        """Stays open, or one `with sys.stdout` would silence every later call."""


class Capture:
    """One output stream for every call, since a logging handler keeps the one it was made with."""

    def __init__(self) -> None:
        self._buffer = _HeadTailBuffer()
        self._stream = self._open()

    def stream(self) -> io.TextIOWrapper:
        try:
            self._stream.flush()
        except ValueError:
            # The user's code detached it.
            self._stream = self._open()
        return self._stream

    def add_line(self, text: str) -> None:
        self.stream().flush()
        written = self._buffer.tail or self._buffer.head
        start = "\n" if written and not written.endswith(b"\n") else ""
        self.stream().write(f"{start}{text}\n")

    def take(self) -> str:
        self.stream().flush()
        ends = self._buffer
        head, tail, left_out = ends.head, ends.tail, ends.size - len(ends.head) - len(ends.tail)
        ends.head, ends.tail, ends.size = bytearray(), bytearray(), 0
        if not left_out:
            return (head + tail).decode(errors="replace")
        gap = f"[{left_out:,} bytes left out. Print a smaller part, or write it to a file.]"
        # The cuts may fall inside characters.
        return f"{head.decode(errors='ignore')}\n{gap}\n{tail.decode(errors='ignore')}"

    def _open(self) -> io.TextIOWrapper:
        ends: Any = self._buffer
        return io.TextIOWrapper(ends, "utf-8", "backslashreplace", write_through=True)
