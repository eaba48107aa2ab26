// The world `portable` of `tests/fixtures/typed`, for jco with no AgentOS SDK.

import { get } from "wasi:config/store@0.2.0-draft";

export const shapes = {
  echo: (value) => value,
  next(number, step = 1) {
    const following = number + BigInt(step);
    if (following >= 2n ** 64n) throw "there is none";
    return following;
  },
};

export const setting = (key) => get(key);
