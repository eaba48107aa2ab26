import { chromium } from "playwright-core";

const OFFLINE_FLAGS = [
  "--disable-gpu",
  "--disable-quic",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
];

export function launchBrowser() {
  return chromium.launch({ executablePath: process.env.CHROMIUM, args: OFFLINE_FLAGS });
}

/** Clicks a link within the page, and waits until the page has drawn where it leads. */
export async function follow(link) {
  // A click returns before the page is told of its new address.
  const arrival = await link.evaluateHandle(({ href }) => ({
    drawn:
      href === location.href ||
      new Promise((resolve) => addEventListener("hashchange", () => resolve(), { once: true })),
  }));
  await link.click();
  await arrival.evaluate(({ drawn }) => drawn);
}
