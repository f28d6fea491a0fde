// A standby in another fleet, seen from both consoles. Each scene is run against the fleet that it names.
import assert from "node:assert/strict";
import { api, eventually, inConsole, setup } from "./session.js";

const REFUSED = /status of (409|502)/;
const TIME = /[\d.]+ m?s/;

async function inspectSource(ui, password = setup.password) {
  await ui.fill("Password", password);
  await ui.press("Inspect the source", ui.dialog);
}

async function nameSentinels(ui) {
  await ui.press("Through sentinels", ui.dialog);
  await ui.fill("Source’s sentinels", setup.sentinels);
  await ui.fill("Source’s name", "shop");
}

async function createStandby(ui) {
  const asked = [];
  ui.page.on("request", (request) => request.postData()?.includes('"source"') && asked.push(request.url()));
  await ui.logInByLink();
  await ui.press("Create a group");
  await ui.fill("Name", "standby");
  await ui.dialog.getByLabel("Copy another server").check();
  await nameSentinels(ui);
  await ui.dialog.getByLabel("Users to copy").selectOption("all");
  await ui.dialog.getByLabel("Leave behind").check();
  assert.ok(await ui.dialog.getByRole("button", { name: "Create group" }).isDisabled());
  assert.deepEqual(asked, [], "a half-typed source must not be logged in to");
  ui.expected = REFUSED;
  await inspectSource(ui, "wrong");
  await ui.see("The source cannot be read", ui.dialog);
  await inspectSource(ui);
  await ui.see(/1 key in/, ui.dialog);
  await ui.see("<i>app</i>", ui.dialog);
  await ui.see("What will happen", ui.dialog);
  await ui.inspect("source-form");
  await ui.confirm("Create group");

  await ui.row("Following", ui.card("Source")).filter({ hasText: setup.source }).filter({ hasText: TIME }).waitFor();
  const { users, leave_behind, name } = (await api("GET", "/groups/standby")).following;
  assert.deepEqual({ users, leave_behind, name }, { users: "all", leave_behind: true, name: "shop" });
  await ui.inspect("source-following");
  await ui.go("Overview");
  await ui.see(new RegExp(`copying ${setup.source}, ${TIME.source} behind`), ui.card("Groups"));
  await ui.inspect("source-overview");
}

async function seeStandby(ui) {
  await ui.logInByLink();
  await ui.see("1 standby", ui.card("Groups"));
  await ui.follow("shop", ui.card("Groups"));
  const row = ui.row(setup.standby, ui.card("Standbys"));
  await row.filter({ hasText: "Following" }).filter({ hasText: /\d B/ }).waitFor();
  await ui.inspect("source-standbys");
}

async function cutOver(ui) {
  await ui.logInByLink(setup.path);
  await ui.row("Following", ui.card("Source")).first().waitFor();
  await ui.inspect(`${setup.path.split("/")[1]}-source`);
  await ui.press("Cut over");
  await ui.see("Nothing is lost", ui.dialog);
  if (setup.becomes) await ui.see(`is named ${setup.becomes} from then on`, ui.dialog);
  if (setup.becomes) ui.expected = /status of 404/; // The charts may ask once more by the old name.
  await ui.confirm("Cut over");
  await ui.see(/Writes paused for .*, and none was lost/);
  await ui.card("Source").waitFor({ state: "detached" });
  if (setup.becomes) await ui.main.getByRole("heading", { name: setup.becomes, level: 1, exact: true }).waitFor();
}

async function handBack(ui) {
  await ui.row("Following", ui.card("Former source")).waitFor();
  await ui.inspect("source-former");
  await ui.press("Hand back");
  await ui.see("its former source takes them again", ui.dialog);
  await ui.confirm("Hand back");
  await ui.row("Following", ui.card("Source")).waitFor();
  await ui.see("It then replaces the stock group shop");
  await ui.inspect("source-replaces");
}

async function loseTheSource(ui) {
  await ui.logInByLink("/groups/shop");
  await ui.row("Following", ui.card("Source")).waitFor();
  await ui.press("Change or retry");
  await inspectSource(ui);
  await ui.see("without a new copy", ui.dialog);
  await ui.confirm("Follow");

  for (const pid of setup.sourcePids) process.kill(pid, "SIGKILL");
  await ui
    .row("Link down", ui.card("Source"))
    .filter({ hasText: /refused/i })
    .waitFor();
  await ui.inspect("source-down");
  ui.expected = REFUSED;
  await ui.press("Cut over");
  await ui.dialog.getByRole("alert").waitFor();
  assert.ok(await ui.dialog.getByRole("button", { name: "Cut over" }).isDisabled());
  await ui.dialog.getByLabel("Go ahead without the source").check();
  await ui.see("It may lack the writes", ui.dialog);
  await ui.inspect("source-force");
  await ui.confirm("Force the cut-over");
  await ui.see("This side may lack the writes");
  await ui.row("Not fenced", ui.card("Former source")).waitFor();
  await ui.inspect("source-forced");
  await ui.press("Forget");
  await ui.confirm("Forget");
  await ui.card("Former source").waitFor({ state: "detached" });
}

async function rejoin(ui) {
  ui.expected = REFUSED;
  await ui.logInByLink("/groups/standby/settings");
  await ui.press("Follow a source");
  await nameSentinels(ui);
  await inspectSource(ui);
  await ui.see("has data of its own", ui.dialog);
  await ui.dialog.getByLabel("Stop taking writes").check();
  await ui.see("Its clients are closed", ui.dialog);
  await ui.confirm("Follow");
  await ui.follow("Summary");
  await ui.row("Following", ui.card("Source")).waitFor();
}

async function createCluster(ui) {
  await ui.logInByLink("/clusters");
  await ui.press("Create a cluster");
  await ui.fill("Name", "shop");
  for (const group of ["a", "b"]) await ui.dialog.getByLabel(group, { exact: true }).check();
  await ui.dialog.getByLabel("Copy another cluster").check();
  await ui.fill("Source’s address", setup.source);
  await ui.press("Inspect the source", ui.dialog);
  await ui.see("a cluster of 2 shards", ui.dialog);
  await ui.confirm("Create cluster");
  await eventually("both groups to follow", async () => (await ui.row("Following", ui.card("Source")).count()) === 2);
  assert.ok(await ui.main.getByRole("button", { name: "Rebalance" }).isDisabled());
}

async function seeClusterStandbys(ui) {
  await eventually("both standbys", async () => (await ui.row("Following", ui.card("Standbys")).count()) === 2);
  await ui.inspect("clusters-standbys");
}

const SCENES = {
  createStandby,
  seeStandby,
  cutOver,
  handBack,
  loseTheSource,
  rejoin,
  createCluster,
  seeClusterStandbys,
};
await inConsole(...setup.scenes.map((name) => SCENES[name]));
