import json
from dataclasses import dataclass
from datetime import UTC, date, datetime
from enum import Enum
from pathlib import Path

import pytest

from agentos import Error, Event, Media, Plugin, ReadPath
from agentos._dispatch import Dispatcher
from agentos._errors import to_error
from agentos._results import Data, to_content

HERE = f"{Path(__file__).parent}/"
IMAGE = Media("image/png", b"\xff")


class Size(Enum):
    LARGE = "large"


@dataclass
class Box:
    size: Size
    count: int = 1


def event(topic):
    time = "2030-01-02T03:04:05.123456789Z"
    return json.dumps({"id": "1", "topic": topic, "source": "a", "time": time, "payload": [1]})


def caught_as_error(error):
    try:
        raise error
    except BaseException as caught:
        return to_error(caught, HERE)


def test_arguments_arrive_as_their_types():
    plugin = Plugin()
    seen = []

    @plugin.tool
    def pack(boxes: list[Box], file: ReadPath, note: str | None, weight: float, limit: int = 5):
        seen.extend([boxes, file, note, weight, limit])

    given = {"boxes": [{"size": "large", "count": 2.0}], "file": "a", "weight": 1, "limit": None}
    assert Dispatcher(plugin).call_tool("pack", json.dumps(given)) == []
    assert repr(seen) == repr([[Box(Size.LARGE, 2)], Path("a"), None, 1.0, 5])


@pytest.mark.parametrize(
    ("result", "content"),
    [
        ("é\ud800", ["é?"]),
        (IMAGE, [IMAGE]),
        ([IMAGE, IMAGE], [IMAGE, IMAGE]),
        ([], [Data("[]")]),
        (False, [Data("false")]),
        (Box(Size.LARGE), [Data('{"size":"large","count":1}')]),
        ([Path("é"), date(2030, 1, 2)], [Data('["é","2030-01-02"]')]),
    ],
)
def test_result_becomes_text_data_or_media(result, content):
    assert to_content(result) == content


@pytest.mark.parametrize("result", [b"x", {1}, float("nan"), {"image": IMAGE}])
def test_result_with_no_json_form_is_refused(result):
    with pytest.raises((TypeError, ValueError), match="JSON"):
        to_content(result)


@pytest.mark.parametrize(
    ("error", "code"),
    [
        (Error("no"), "failed"),
        (Error("no", code="busy"), "busy"),
        (PermissionError(), "denied"),
        (FileNotFoundError(), "not-found"),
        (TimeoutError(), "timeout"),
        (IsADirectoryError(), "failed"),
        (KeyError(), "trap"),
        (SystemExit(0), "trap"),
    ],
)
def test_exception_gives_its_code(error, code):
    assert caught_as_error(error).code == code


def test_wrapped_refusal_is_still_denied():
    error = RuntimeError("cannot load")
    error.__cause__ = PermissionError()
    assert caught_as_error(error).code == "denied"


def test_path_beside_the_source_names_the_alternative():
    error = caught_as_error(PermissionError(2, "Permission denied", f"{HERE}words.json"))
    assert error.code == "not-found"
    assert str(error).endswith("read it with importlib.resources.")


def test_exception_names_its_message_file_and_line():
    line = caught_as_error.__code__.co_firstlineno + 2
    message = f"ValueError: boom\n  at test_calls.py:{line} in caught_as_error"
    assert str(caught_as_error(ValueError("boom"))) == message


def test_runaway_recursion_is_reported_briefly():
    def descend():
        descend()

    with pytest.raises(RecursionError) as caught:
        descend()
    assert len(str(to_error(caught.value, HERE)).splitlines()) == 9


def test_first_matching_handler_takes_the_event():
    plugin = Plugin()
    first = []
    second = []
    plugin.on("plugin.a*")(lambda event: first.append(event))
    plugin.on("plugin.*")(lambda event: second.append(event.topic))
    dispatcher = Dispatcher(plugin)
    dispatcher.on_event(event("plugin.ab"))
    dispatcher.on_event(event("plugin.b"))
    time = datetime(2030, 1, 2, 3, 4, 5, 123456, UTC)
    assert first == [Event("plugin.ab", [1], id="1", source="a", time=time)]
    assert second == ["plugin.b"]
    with pytest.raises(Error, match="no handler takes pluginXa"):
        dispatcher.on_event(event("pluginXa"))


def test_service_shares_its_state_until_it_starts_again():
    plugin = Plugin()

    @plugin.service
    class Counter:
        count = 0

        @plugin.tool
        def add(self, amount: int):
            self.count += amount
            return self.count

        @plugin.on("timer")
        def tick(self, event):
            self.count += 10

        def health(self):
            raise Error(f"at {self.count}")

    dispatcher = Dispatcher(plugin)
    dispatcher.start()
    dispatcher.on_event(event("timer"))
    assert dispatcher.call_tool("add", '{"amount": 1}') == [Data("11")]
    dispatcher.call_hook("stop")
    dispatcher.start()
    with pytest.raises(Error, match="at 0"):
        dispatcher.call_hook("health")
    assert Counter().add(2) == 2


def test_hint_becomes_indented_lines():
    assert str(Error("no", hint="Try this.\nOr that.")) == "no\n  Try this.\n  Or that."
