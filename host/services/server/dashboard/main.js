import { isWrongToken, request } from "./api.js";
import { ignoreDoubleClicks } from "./double-clicks.js";
import { errorMessage, setTimeZone } from "./format.js";
import { liveRegions } from "./notices.js";
import { startShell } from "./shell.js";
import { askForToken } from "./sign-in.js";
import { Socket } from "./socket.js";
import { applyTheme } from "./theme.js";
import { forgetToken, storedToken, takeTokenFromAddress } from "./token.js";

/** @param {string} token */
async function start(token) {
  /** @type {import("./types.js").ServerStatus} */
  const status = await request("status");
  setTimeZone(status.time_zone);
  const socket = new Socket(token);
  // The token may have been changed while the server was down.
  socket.on("refused", () =>
    request("status").catch((error) => isWrongToken(error) && location.reload()),
  );
  startShell(status, socket);
}

applyTheme();
ignoreDoubleClicks();
document.body.append(...liveRegions);
takeTokenFromAddress();
// Pasting a link into an open tab loads nothing by itself.
addEventListener("hashchange", () => takeTokenFromAddress() && location.reload());

const token = storedToken();
if (token) {
  start(token).catch((error) => {
    if (isWrongToken(error)) forgetToken();
    askForToken(isWrongToken(error) ? "That token is not this server’s." : errorMessage(error));
  });
} else {
  askForToken();
}
