"""The function plugin that `tests/conformance/README.md` specifies."""

import json
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Any, Literal

from agentos import (
    Error,
    Event,
    Media,
    Output,
    Plugin,
    ReadPath,
    Secret,
    WritePath,
    commands,
    context,
    events,
    http,
    models,
    timers,
    tools,
)

plugin = Plugin(
    data=True,
    cache=True,
    knowledge=True,
    net=["*"],
    secrets=[Secret("KEY", "https://api.example.com")],
    publish=["plugin.announced"],
    models=True,
    commands=["sh -c"],
    calls=["files"],
)


@plugin.tool(effect="read")
def echo(text: Annotated[str, "What to say."]) -> str:
    """Say the text back."""
    return text


@dataclass
class Address:
    city: str
    floor: int | None = None


@plugin.tool(effect="read")
def order(
    item: str,
    count: int = 1,
    price: float | None = None,
    gift: bool = False,
    tags: list[str] | None = None,
    size: Literal["small", "large"] = "small",
    address: Address | None = None,
) -> dict[str, Any]:
    """Give the arguments back."""
    return {
        "item": item,
        "count": count,
        "price": price,
        "gift": gift,
        "tags": tags or [],
        "size": size,
        "city": address and address.city,
        "floor": address and address.floor,
    }


@dataclass
class Summary:
    words: int
    first: str | None


@plugin.tool(effect="read")
def summary(text: str) -> Output[Summary]:
    """Count the words."""
    words = text.split()
    return Output(f"{len(words)} words", Summary(len(words), words[0] if words else None))


@plugin.tool(effect="read")
def picture() -> Media:
    """Give an image."""
    return Media("image/png", b"\x89\x50\x00\xff")


@plugin.tool(effect="read")
def note(text: str) -> None:
    """Log and report progress, and give nothing."""
    context.log(text, level="warn")
    context.progress(1, 2, text)


@plugin.tool(effect="read")
def fail(message: str, code: str | None = None) -> None:
    """Fail."""
    raise Error(message) if code is None else Error(message, code=code)


@plugin.tool(effect="read")
def crash(message: str) -> None:
    """Raise a plain exception."""
    raise RuntimeError(message)  # the crash line


@plugin.tool(effect="read")
def load(path: ReadPath) -> str:
    """Read a file."""
    return path.read_text()


@plugin.tool
def save(path: WritePath, text: str, fail: bool = False) -> None:
    """Write a file."""
    path.write_text(text)
    if fail:
        raise Error("told to fail")


@plugin.tool(effect="read")
def stray(path: ReadPath, other: str) -> str:
    """Read a file that is not the declared one."""
    load(path)
    return load(Path(other))


@plugin.tool(effect="read")
def scribble(path: ReadPath) -> None:
    """Write, though it is a read tool."""
    path.write_text("scribble")


def write_and_read_folder(root: str, name: str, text: str) -> dict[str, str]:
    folder = Path(root, "shelf")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / name).write_text(text)
    return {file.name: file.read_text() for file in folder.iterdir()}


@plugin.tool(effect="read")
def stash(name: str, text: str) -> dict[str, str]:
    """Write in the cache."""
    return write_and_read_folder("/.agentos/cache", name, text)


@plugin.tool(confirm_when=["name"])
def jot(text: str, name: str = "note.md") -> dict[str, str]:
    """Write in the user's notes."""
    return write_and_read_folder("/.agentos/knowledge", name, text)


@plugin.tool(effect="read", context=True)
def recall(message: str) -> str:
    """Give context for a message."""
    return f"Recalled for {message}"


def describe_response(response: http.Response) -> dict[str, Any]:
    kind = response.headers.get("content-type")
    return {"status": response.status, "type": kind, "body": response.text}


@plugin.tool(effect="read", category="network")
def get(url: str) -> dict[str, Any]:
    """Send a GET."""
    return describe_response(http.get(url, headers={"x-test": "yes"}))


@plugin.tool(effect="external")
def post(url: str, text: str) -> dict[str, Any]:
    """Send a POST."""
    return describe_response(http.post(url, json={"text": text}))


@plugin.tool
def announce(text: str) -> None:
    """Publish an event."""
    events.publish("plugin.announced", {"text": text})


@plugin.tool
def remind(id: str, seconds: int) -> None:
    """Set a timer."""
    timers.schedule(id, timedelta(seconds=seconds))


@plugin.tool
def forget(id: str) -> None:
    """Cancel a timer."""
    timers.cancel(id)


@plugin.on("timer")
@plugin.on("plugin.ping")
def record_event(event: Event) -> None:
    if isinstance(event.payload, dict) and event.payload.get("fail") is True:
        raise Error("told to fail")
    heard = {"topic": event.topic, "source": event.source, "payload": event.payload}
    Path("/.agentos/data/heard.json").write_text(json.dumps(heard))


@plugin.tool(effect="read")
def settings() -> dict[str, Any]:
    """Give the settings and some of the context."""
    given = {key: context.current()[key] for key in ("workspace", "timers_fire")}
    return {"settings": context.settings()} | given


@plugin.tool(effect="read")
def complete(prompt: str) -> models.Completion:
    """Ask the model."""
    return models.complete(prompt, instructions="Be brief.", temperature=0.5)


@plugin.tool(effect="read")
def embed(texts: list[str]) -> models.Embeddings:
    """Embed texts."""
    return models.embed(texts)


@plugin.tool(effect="external")
def run(argv: list[str], stdin: str = "", stream: bool = False) -> dict[str, Any]:
    """Run a command."""
    output = commands.run(argv, stdin=stdin, stream=stream)
    return {
        "status": output.status,
        "stdout": output.stdout.decode(),
        "stderr": output.stderr.decode(),
    }


@plugin.tool
def relay(name: str, path: str) -> dict[str, Any]:
    """Call another tool."""
    result = tools.call(name, path=path)
    names = [tool.name for tool in tools.available()]
    return {"text": result.text, "data": result.data, "available": names}
