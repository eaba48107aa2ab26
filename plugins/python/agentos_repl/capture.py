"""Keeps the start and the end of what is printed, however much that is."""

import io
from dataclasses import dataclass
from typing import Any

# Together about 3,000 tokens, which leaves a small model room to think.
MAX_HEAD_BYTES = 8_000
MAX_TAIL_BYTES = 4_000


@dataclass(frozen=True)
class CapturedOutput:
    # What was printed and then the value, as a terminal would show them.
    text: str
    printed: str
    value: str | None
    truncated: bool


class _HeadTailBuffer(io.RawIOBase):
    def __init__(self) -> None:
        self.clear()

    def clear(self) -> None:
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

    def omitted_bytes(self) -> int:
        return self.size - len(self.head) - len(self.tail)

    def text(self) -> str:
        omitted = self.omitted_bytes()
        if not omitted:
            return (self.head + self.tail).decode(errors="replace")
        gap = f"[{omitted:,} bytes left out. Print a smaller part, or write it to a file.]"
        # The cuts may fall inside characters.
        return f"{self.head.decode(errors='ignore')}\n{gap}\n{self.tail.decode(errors='ignore')}"


class Capture:
    """One output stream for every call, since a logging handler keeps the one it was made with."""

    def __init__(self) -> None:
        self._buffer = _HeadTailBuffer()
        self._stream = self._open()
        self._printed_before_value = ""
        self._value: str | None = None

    def stream(self) -> io.TextIOWrapper:
        try:
            self._stream.flush()
        except ValueError:
            # The user's code detached it.
            self._stream = self._open()
        return self._stream

    def add_value(self, value: str) -> None:
        """Prints the `repr` of the last expression on a line of its own."""
        self.stream().flush()
        printed = self._buffer.text()
        start = "\n" if printed and not printed.endswith("\n") else ""
        self.stream().write(f"{start}{value}\n")
        self._printed_before_value = printed
        self._value = value

    def take(self) -> CapturedOutput:
        """Returns what was captured since the last time, and forgets it."""
        self.stream().flush()
        text = self._buffer.text()
        captured = CapturedOutput(
            text=text,
            printed=text if self._value is None else self._printed_before_value,
            value=None if self._value is None else _shorten(self._value),
            truncated=self._buffer.omitted_bytes() > 0,
        )
        self._buffer.clear()
        self._value = None
        return captured

    def _open(self) -> io.TextIOWrapper:
        buffer: Any = self._buffer
        return io.TextIOWrapper(buffer, "utf-8", "backslashreplace", write_through=True)


def _shorten(text: str) -> str:
    buffer = _HeadTailBuffer()
    buffer.write(text.encode(errors="backslashreplace"))
    return buffer.text()
