// Prints, for each of several pages, the bytes of each request that it repeats while it is open.
import assert from "node:assert/strict";
import { api, eventually, inConsole } from "./session.js";

const costs = {};

async function measure(ui, page, path, text) {
  const sizes = new Map();
  const note = async (response) => {
    const route = new URL(response.url()).pathname;
    // A chart's samples grow with time, and the stream never ends.
    if (!route.startsWith("/api/") || route.endsWith("/samples") || response.url().includes("changes=true")) return;
    const body = await response.body().catch(() => null); // The page may have been left.
    if (body) sizes.set(route, [...(sizes.get(route) ?? []), body.length]);
  };
  await ui.page.goto(new URL(path, ui.page.url()).href);
  await ui.see(text);
  ui.page.on("response", note);
  await eventually(`${page} to refresh`, () => sizes.get("/api/v1/summary")?.length >= 3);
  ui.page.off("response", note);
  const repeated = [...sizes].filter(([, each]) => each.length > 1);
  costs[page] = Object.fromEntries(repeated.map(([route, each]) => [route, each.at(-1)]));
}

await inConsole(async (ui) => {
  const routes = new Set();
  ui.page.on("request", (request) => routes.add(new URL(request.url()).pathname));
  const node = (await api("GET", "/groups/group-3")).nodes[0];
  await ui.logInByLink();
  await measure(ui, "overview", "/", "Groups healthy");
  await measure(ui, "links", "/topology?layout=links", "Standalone groups");
  await measure(ui, "group", "/groups/group-3", "Connect");
  await measure(ui, "node", `/nodes/${node.id}`, "Stream offset");
  await measure(ui, "keys", "/keys", "Scan of group-0");
  assert.ok(routes.has("/api/v1/summary") && !routes.has("/api/v1/topology"), [...routes].join());
});
console.log(JSON.stringify(costs));
