// With 300 groups, each list shows its worst part and its true total, and any group can be found.
import assert from "node:assert/strict";
import { eventually, inConsole, setup } from "./session.js";

async function seeTheTotals(ui) {
  await ui.logInByLink();
  await ui.see("299 of 300");
  await ui.see(setup.down, ui.card("Groups").getByRole("row").nth(1));
  await ui.main.getByRole("button", { name: /^Show the worst 200 of 3\d\d$/ }).click();
  await ui.see("These are the worst 200");
  assert.equal(await ui.card("Health").getByRole("article").count(), 200);
}

async function pageThroughTiles(ui) {
  const tiles = ui.main.getByRole("link", { name: /in sync$/ });
  await ui.go("Topology");
  await ui.see("Showing 200 of 300 groups");
  assert.match(await tiles.first().innerText(), new RegExp(`^${setup.down}\\b`));
  await ui.inspect("topology-300");
  await ui.press("Show more");
  await eventually("every tile", async () => (await tiles.count()) === 300);
}

async function search(ui) {
  await ui.main.getByRole("searchbox").pressSequentially("group-277");
  await ui.page.reload();
  await ui.main.getByRole("article", { name: "Group group-277" }).waitFor();
  assert.equal(await ui.main.getByRole("article").count(), 1);
  await ui.main.getByRole("searchbox").clear();
  await ui.main.getByLabel("Only unhealthy").check();
  // The list from before the filter begins with that group too.
  const down = ui.main.getByRole("article", { name: `Group ${setup.down}` });
  await down.waitFor();
  await eventually("one group alone", async () => (await ui.main.getByRole("article").count()) === 1);
  assert.ok(await down.isVisible());
}

async function pickAGroupThatIsNotOffered(ui) {
  await ui.go("Big and hot keys");
  await ui.main.getByLabel("Find a group").fill("group-99");
  await ui.main.getByLabel("Group", { exact: true }).selectOption("group-99");
  await ui.see("Scan of group-99");
  await ui.inspect("keys-300");
}

await inConsole(seeTheTotals, pageThroughTiles, search, pickAGroupThatIsNotOffered);
