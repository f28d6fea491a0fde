// The topology page follows a failover by itself, says when it is out of date, and copes with many groups.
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

async function searchTwoHundredGroups(ui) {
  // Six hundred processes are too many for a test, so the real group is copied in the reply.
  const topology = await api("GET", "/topology");
  const copy = (index) => ({
    ...topology.groups[0],
    name: `shard-${index}`,
    cluster: null,
    state: index === 150 ? "down" : "healthy",
  });
  topology.groups.push(...Array.from({ length: 199 }, (_, index) => copy(index)));
  await ui.page.route("**/api/v1/topology", (route) => route.fulfill({ json: topology }));
  await ui.see("199 groups");
  assert.match(
    await ui.main
      .getByRole("link", { name: /in sync$/ })
      .first()
      .innerText(),
    /^shard-150\b/,
  );
  await ui.inspect("topology-200");

  await ui.main.getByRole("searchbox").pressSequentially("shard-77");
  await ui.page.reload();
  await ui.main.getByRole("article", { name: "Group shard-77" }).waitFor();
  assert.equal(await ui.main.getByRole("article").count(), 1);
  await ui.main.getByRole("searchbox").clear();
  await ui.page.unrouteAll({ behavior: "wait" });
}

async function seeAMoveOnTheMap(ui) {
  // A real move ends too soon to be looked at.
  const topology = await api("GET", "/topology");
  topology.clusters[0].groups.push("next");
  topology.clusters[0].moves = [{ slots: "9000-11999", from: "orders", to: "next" }];
  await ui.page.route("**/api/v1/topology", (route) => route.fulfill({ json: topology }));
  await ui.go("Slots");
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
  searchTwoHundredGroups,
  seeAMoveOnTheMap,
  seeABlockedFailover,
  loseTheQuorum,
  loseTheDaemon,
);
