"""The world `portable` of `tests/fixtures/typed`, for componentize-py with no AgentOS SDK."""

import wit_world
from componentize_py_types import Err
from wit_world import exports
from wit_world.imports import store


class Shapes(exports.Shapes):
    def echo(self, value):
        return value

    def next(self, number, step):
        following = number + (1 if step is None else step)
        if following >= 2**64:
            raise Err("there is none")
        return following


class WitWorld(wit_world.WitWorld):
    def setting(self, key):
        return store.get(key)
