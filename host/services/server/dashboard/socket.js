// As much of a Socket.IO client as the server needs: Engine.IO 4 on a WebSocket, with text packets
// in the main namespace.

import { ApiError } from "./api.js";

const OPEN = "0";
const CLOSE = "1";
const PING = "2";
const PONG = "3";
const CONNECT = "40";
const DISCONNECT = "41";
const EVENT = "42";
const ACKNOWLEDGE = "43";
const CONNECT_ERROR = "44";

/** The server is on this machine, so trying often costs little. */
const MIN_RETRY_MILLISECONDS = 250;
const MAX_RETRY_MILLISECONDS = 4000;
const HANDSHAKE_TIMEOUT_MILLISECONDS = 20_000;

/** Emits the server's events, and also `connect`, `disconnect` and `refused`. */
export class Socket extends EventTarget {
  isConnected = false;
  #token;
  /** @type {WebSocket | undefined} */
  #webSocket;
  /** @type {Map<number, (reply: any) => void>} */
  #pendingRequests = new Map();
  #nextId = 0;
  #retryDelay = MIN_RETRY_MILLISECONDS;
  #idleTimeout = HANDSHAKE_TIMEOUT_MILLISECONDS;
  #watchdog = 0;

  /** @param {string} token */
  constructor(token) {
    super();
    this.#token = token;
    this.#open();
  }

  /** @param {string} name @param {(payload: any) => void} listener */
  on(name, listener) {
    this.addEventListener(name, (event) => listener(/** @type {CustomEvent} */ (event).detail));
  }

  /**
   * @template Reply
   * @param {string} name
   * @param {object} payload
   * @returns {Promise<Reply>}
   */
  request(name, payload) {
    return new Promise((resolve, reject) => {
      if (!this.isConnected) throw new Error("There is no connection to the server.");
      const id = this.#nextId++;
      this.#pendingRequests.set(id, (reply) =>
        reply.error ? reject(new ApiError(reply.error)) : resolve(reply),
      );
      this.#webSocket?.send(`${EVENT}${id}${JSON.stringify([name, payload])}`);
    });
  }

  #open() {
    const origin = location.origin.replace(/^http/, "ws");
    this.#webSocket = new WebSocket(`${origin}/socket.io/?EIO=4&transport=websocket`);
    this.#webSocket.onmessage = ({ data }) => this.#receive(data);
    this.#webSocket.onclose = () => this.#reconnect();
    this.#resetWatchdog();
  }

  /** A connection that died, as in a laptop's sleep, may never close. */
  #resetWatchdog() {
    clearTimeout(this.#watchdog);
    this.#watchdog = setTimeout(() => this.#reconnect(), this.#idleTimeout);
  }

  /** @param {string} packet */
  #receive(packet) {
    const [head = "", type, id] = /^(4\d|\d)(\d*)/.exec(packet) ?? [];
    const data = JSON.parse(packet.slice(head.length) || "null");
    if (type === OPEN) this.#idleTimeout = data.pingInterval + data.pingTimeout;
    this.#resetWatchdog();
    switch (type) {
      case OPEN:
        return this.#webSocket?.send(CONNECT + JSON.stringify({ token: this.#token }));
      case PING:
        return this.#webSocket?.send(PONG);
      case CONNECT:
        this.isConnected = true;
        this.#retryDelay = MIN_RETRY_MILLISECONDS;
        return this.#emit("connect");
      case EVENT:
        return this.#emit(data[0], data[1]);
      case ACKNOWLEDGE:
        this.#pendingRequests.get(Number(id))?.(data[0]);
        return this.#pendingRequests.delete(Number(id));
      case CONNECT_ERROR:
        this.#emit("refused");
        return this.#reconnect();
      case CLOSE:
      case DISCONNECT:
        return this.#reconnect();
    }
  }

  #reconnect() {
    if (!this.#webSocket) return;
    clearTimeout(this.#watchdog);
    this.#webSocket.onmessage = this.#webSocket.onclose = null;
    this.#webSocket.close();
    this.#webSocket = undefined;
    this.isConnected = false;
    const error = { code: "disconnected", message: "The connection broke before the reply came." };
    for (const settle of this.#pendingRequests.values()) settle({ error });
    this.#pendingRequests.clear();
    this.#emit("disconnect");
    setTimeout(() => this.#open(), this.#retryDelay);
    this.#retryDelay = Math.min(this.#retryDelay * 2, MAX_RETRY_MILLISECONDS);
  }

  /** @param {string} name @param {unknown} [detail] */
  #emit(name, detail) {
    this.dispatchEvent(new CustomEvent(name, { detail }));
  }
}
