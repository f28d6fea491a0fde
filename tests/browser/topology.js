// The topology page follows a failover by itself, says when it is out of date, and copes with many shards.
import assert from "node:assert/strict";
import { api, inConsole, setup, signal } from "./session.js";

const box = (ui, name) => ui.main.getByRole("listitem", { name, exact: true });

async function seeTheFleet(ui) {
  await ui.logInByLink("/topology");
  assert.equal(new URL(ui.page.url()).hash, "", "the token is left in the address bar");
  await ui.see("3 of 3 up");
  await ui.see("orders 0–16383");
  await box(ui, `primary ${setup.nodes[0]}`).waitFor();
  for (const replica of setup.nodes.slice(1)) await ui.see(/^lag \d/, box(ui, `replica ${replica}`));
}

async function watchAFailover(ui) {
  signal(setup.nodes[0], "SIGKILL");
  await ui.see("Down", box(ui, `replica ${setup.nodes[0]}`));
  await box(ui, `primary ${(await api("GET", "/groups/orders")).primary}`).waitFor();
  await ui.see("Degraded");
}

async function showInPlaceOfTheCluster(ui, changes) {
  const json = { ...(await api("GET", "/clusters/shop")), ...changes };
  await ui.page.route("**/api/v1/clusters/shop", (route) => route.fulfill({ json }));
  await ui.page.reload();
}

async function drawAThousandShards(ui) {
  // Three thousand processes are too many for a test, so the reply is made up.
  const groups = Array.from({ length: 1024 }, (_, index) => `shard-${index}`);
  const slots = groups.map((group, index) => ({ group, first: 16 * index, last: 16 * index + 15 }));
  await showInPlaceOfTheCluster(ui, { groups, slots });
  await ui.main.getByRole("img", { name: "Slot owners of shop" }).waitFor();
  await ui.go("Slots");
  await ui.see("over 1,024 groups");
  const map = ui.main.getByRole("img", { name: "Map of the slots" });
  assert.equal(await map.locator("path").count(), 8);
  await map.hover({ position: { x: 1, y: 1 } });
  await ui.see("Slot 0 belongs to shard-0");
  await ui.inspect("slots-1024");
  await ui.page.unrouteAll({ behavior: "wait" });
}

async function seeAMoveOnTheMap(ui) {
  // A real move ends too soon to be looked at.
  const moves = [{ slots: "9000-11999", from: "orders", to: "next" }];
  await showInPlaceOfTheCluster(ui, { groups: ["orders", "next"], moves });
  await ui.see("3,000 slots from orders to next");
  await ui.page.emulateMedia({ reducedMotion: "no-preference" });
  await ui.page.waitForFunction(() => document.querySelector(".moving").getAnimations().length > 0);
  await ui.page.emulateMedia({ reducedMotion: "reduce" });
  await ui.inspect("slots-moving");
  await ui.page.unrouteAll({ behavior: "wait" });
  await ui.go("Topology");
}

async function seeABlockedFailover(ui) {
  const { primary } = await api("PATCH", "/groups/orders", { maintenance: true });
  signal(primary, "SIGKILL");
  await ui.go("Overview");
  await ui.see("cannot fail over: it is in maintenance", ui.card("Health"));
  await ui.inspect("overview-down");
  await ui.follow("What happened");
  await ui.see("End the group's maintenance");
  await ui.see("Eligible", ui.card("Candidates"));
  assert.equal(await ui.main.getByText("No acknowledged write was lost").count(), 0);
  await ui.inspect("failover-blocked");
  await ui.go("Topology");
}

async function loseTheQuorum(ui) {
  ui.expected = /503/;
  for (const sentinel of setup.sentinels.slice(1)) signal(sentinel, "SIGKILL");
  await ui.see("This is the last known topology");
  await ui.connection("Stale");
  await ui.main.getByRole("article", { name: "Group orders" }).waitFor();
  await ui.inspect("quorum-lost");
}

async function loseTheDaemon(ui) {
  ui.expected = /503|net::ERR_/;
  signal(new URL(setup.url).host, "SIGKILL");
  await ui.see("Disconnected");
  await ui.main.getByRole("article", { name: "Group orders" }).waitFor();
  await ui.go("Audit");
  await ui.see("This could not be loaded");
  await ui.inspect("disconnected");
}

await inConsole(
  seeTheFleet,
  watchAFailover,
  drawAThousandShards,
  seeAMoveOnTheMap,
  seeABlockedFailover,
  loseTheQuorum,
  loseTheDaemon,
);
