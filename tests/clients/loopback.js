// Preloaded into other people's servers, so that each listens only on loopback, on a free port.

import net from "node:net";

const { listen } = net.Server.prototype;
net.Server.prototype.listen = function (...args) {
  this.once("listening", () => process.send?.(this.address().port));
  // Given a host, Node would bind later, and some callers read the port at once.
  const handle = net._createServerHandle("127.0.0.1", 0, 4);
  return listen.call(this, handle, ...args.filter((it) => typeof it === "function"));
};
