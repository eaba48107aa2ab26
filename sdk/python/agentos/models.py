"""The user's default models."""

import json
from collections.abc import Iterable
from dataclasses import dataclass

from agentos._host import host
from agentos._results import to_json

__all__ = ["Completion", "Embeddings", "complete", "embed"]


@dataclass(frozen=True)
class Completion:
    text: str
    model: str


@dataclass(frozen=True)
class Embeddings:
    """One vector for each text. Vectors from different models cannot be compared."""

    vectors: list[list[float]]
    model: str


def complete(
    prompt: str, *, instructions: str | None = None, temperature: float | None = None
) -> Completion:
    """Asks the model one question."""
    request = {"prompt": prompt, "instructions": instructions, "temperature": temperature}
    reply = json.loads(host().complete(to_json(request)))
    return Completion(reply["text"], reply["model"])


def embed(texts: Iterable[str]) -> Embeddings:
    """Gives a vector for each text, in order."""
    if isinstance(texts, str):
        raise TypeError("embed takes a list of texts. Write embed([text]).")
    reply = json.loads(host().embed(to_json({"texts": list(texts)})))
    return Embeddings(reply["vectors"], reply["model"])
