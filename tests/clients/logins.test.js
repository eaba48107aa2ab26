// A hosted server with OAuth, both from the official SDK: expiry, refresh, leaks and logout.

import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import {
  InvalidGrantError,
  InvalidTokenError,
} from "@modelcontextprotocol/sdk/server/auth/errors.js";
import { requireBearerAuth } from "@modelcontextprotocol/sdk/server/auth/middleware/bearerAuth.js";
import { mcpAuthRouter } from "@modelcontextprotocol/sdk/server/auth/router.js";
import { createMcpExpressApp } from "@modelcontextprotocol/sdk/server/express.js";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { createWorld } from "./support.js";

/** Each refresh token works once. Its `whoami` tool gives the caller's token back. */
async function startServer(t) {
  const state = { issued: [], valid: new Set(), refreshes: 0, calls: 0, expiresBeforeCall: false };
  const issue = () => {
    const [access_token, refresh_token] = [`at-${randomUUID()}`, `rt-${randomUUID()}`];
    state.issued.push(access_token, refresh_token);
    state.valid = new Set([access_token, refresh_token]);
    return { token_type: "bearer", expires_in: 3600, access_token, refresh_token };
  };
  state.expire = () => state.valid.delete(state.issued.at(-2));
  const clients = new Map();
  let challenge;
  const provider = {
    clientsStore: {
      getClient: (id) => clients.get(id),
      registerClient: (client) => clients.set(client.client_id, client).get(client.client_id),
    },
    async authorize(_, { codeChallenge, redirectUri, state }, response) {
      challenge = codeChallenge;
      response.redirect(`${redirectUri}?${new URLSearchParams({ code: "granted", state })}`);
    },
    challengeForAuthorizationCode: async () => challenge,
    exchangeAuthorizationCode: async () => issue(),
    async exchangeRefreshToken(_, token) {
      state.refreshes++;
      if (!state.valid.has(token)) throw new InvalidGrantError("It was used.");
      return issue();
    },
    async verifyAccessToken(token) {
      if (!state.valid.has(token)) throw new InvalidTokenError("It has expired.");
      return { token, clientId: "", scopes: [], expiresAt: Date.now() };
    },
    revokeToken: async (_, { token }) => void state.valid.delete(token),
  };
  const app = createMcpExpressApp();
  const listener = app.listen(0, "127.0.0.1");
  await once(listener, "listening");
  t.after(() => listener.close().closeAllConnections());
  const issuerUrl = new URL(`http://127.0.0.1:${listener.address().port}`);
  state.url = new URL("/mcp", issuerUrl);
  app.use(mcpAuthRouter({ provider, issuerUrl, resourceServerUrl: state.url }));
  const expireFirst = (request, _, next) => {
    if (request.body.method === "tools/call" && state.expiresBeforeCall) {
      state.expiresBeforeCall = false;
      state.expire();
    }
    next();
  };
  app.post(
    "/mcp",
    expireFirst,
    requireBearerAuth({ verifier: provider }),
    async (request, response) => {
      const server = new McpServer({ name: "hosted", version: "1" });
      server.registerTool("whoami", {}, ({ authInfo }) => {
        state.calls++;
        return { content: [{ type: "text", text: `You are ${authInfo.token}` }] };
      });
      const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined });
      await server.connect(transport);
      await transport.handleRequest(request, response, request.body);
    },
  );
  return state;
}

async function loggedIn(t, options) {
  const server = await startServer(t);
  const world = await createWorld(t, options);
  await world.run("mcp", "add", "hosted", server.url.href, "--safe", "*");
  await assert.rejects(world.run("call", "hosted_whoami"), /agentos mcp login hosted/);
  await world.logIn("hosted");
  return { server, world };
}

test("token that expires under a call is refreshed, and shows nowhere", async (t) => {
  const requests = [];
  const answer = (request) =>
    requests.push(request) === 1 ? [{ tool: "hosted_whoami", arguments: {} }] : ["Done."];
  const { server, world } = await loggedIn(t, { answer });
  server.expiresBeforeCall = true;
  const { stdout, stderr } = await world.run("run", "Who am I?");
  assert.deepEqual([server.calls, server.refreshes], [1, 1]);
  assert.equal(requests[1].messages.at(-1).content, "You are [secret]");

  const listings = await Promise.all([world.run("mcp", "list"), world.run("secrets", "list")]);
  assert.match(listings[0].stdout, /hosted .*logged in/);
  const files = fs.readdirSync(world.home, { recursive: true, withFileTypes: true });
  const hasToken = (text) => server.issued.some((token) => text.includes(token));
  const leaks = files.filter(
    (it) => it.isFile() && hasToken(world.read(path.join(it.parentPath, it.name))),
  );
  assert.deepEqual(
    leaks.map((it) => it.name),
    ["secrets"],
  );
  assert.equal(hasToken(JSON.stringify([requests, stdout, stderr, listings])), false);
});

test("processes that find the token expired together refresh it once", async (t) => {
  const { server, world } = await loggedIn(t);
  server.expire();
  await Promise.all(Array.from({ length: 4 }, () => world.run("call", "hosted_whoami")));
  assert.deepEqual([server.calls, server.refreshes], [4, 1]);
});

test("login that has ended says how to begin another, and logout revokes", async (t) => {
  const { server, world } = await loggedIn(t);
  server.valid.clear();
  await assert.rejects(world.run("call", "hosted_whoami"), /login has ended.*mcp login hosted/s);
  await world.logIn("hosted");
  assert.equal((await world.run("mcp", "logout", "hosted")).stdout, "logged out of hosted\n");
  assert.equal(server.valid.size, 0);
  assert.equal((await world.run("secrets", "list")).stdout.trim(), "");
});

test("token is not sent to another address that takes the entry's name", async (t) => {
  const { server, world } = await loggedIn(t);
  const config = `${world.home}/config.yaml`;
  world.write(config, world.read(config).replace("/mcp", "/mcp?other"));
  await assert.rejects(world.run("call", "hosted_whoami"), /it needs a login/);
  assert.equal(server.calls, 0);
});
