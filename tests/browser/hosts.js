// Three hosts in three zones have five spares each. A fourth, in zone a, has two, of which one holds data.
import assert from "node:assert/strict";
import { api, eventually, inConsole, setup, signal } from "./session.js";

const host = (ui, name) => ui.main.getByRole("article", { name: `Host ${name}`, exact: true });
const hostPath = (name) => `/hosts/${encodeURIComponent(name)}`;
const allHealthy = () =>
  eventually("healthy groups", async () => (await api("GET", "/groups?healthy=false")).total === 0);

async function createAGroupBySize(ui) {
  await ui.logInByLink();
  await ui.press("Create a group");
  await ui.fill("Name", "orders");
  await ui.see("What will happen", ui.dialog);
  await ui.inspect("group-by-size");
  await ui.confirm("Create group");
  for (const zone of setup.zones) await ui.see(`, zone ${zone}`, ui.card("Nodes"));
  await allHealthy();
  await ui.inspect("group-with-hosts");
}

async function preferAZone(ui) {
  await ui.follow("Settings");
  await ui.press("Edit");
  await ui.fill("Replace after (ms)", "3600000");
  await ui.fill("Zone of the primary", "b");
  await ui.confirm("Save");
  await ui.see("1 h", ui.card("Failover"));
  const { replace_after_ms, primary_zone } = await api("GET", "/groups/orders");
  assert.deepEqual([replace_after_ms, primary_zone], [3_600_000, "b"]);
}

async function createAClusterAndAddAShard(ui) {
  await ui.go("Slots");
  await ui.press("Create a cluster");
  await ui.fill("Name", "shop");
  await ui.fill("Shards", "2");
  await ui.confirm("Create cluster");
  await ui.see("over 2 groups");
  await ui.press("Add a group");
  await ui.confirm("Add group");
  await ui.see("over 3 groups");
  // From here on, only a kill may be taken for a failure, however slow the machine.
  for (const { name } of (await api("GET", "/groups")).items)
    await api("PATCH", `/groups/${name}`, { down_after_ms: 20_000 });
  await allHealthy();
}

async function askWhatIf(ui) {
  await ui.go("Hosts");
  await host(ui, setup.fourth).waitFor();
  const primaries = (await api("GET", "/nodes")).items.filter((node) => node.role === "primary");
  const { zone, group } = primaries.find((node) => node.zone === setup.zones[2]) ?? primaries[0];
  await ui.see("Safe to lose", ui.card(`Zone ${zone}`));
  await ui.inspect("hosts");
  await ui.press("What if this fails?", ui.card(`Zone ${zone}`));
  await ui.page.reload();
  await ui.see("The quorum would hold, with 2 of 3 sentinels.", ui.card(`If zone ${zone} died now`));
  await ui.main.getByRole("link", { name: new RegExp(`^primary of ${group}, .*fails over$`) }).waitFor();
  await ui.inspect("hosts-what-if");
  await ui.press("Close");
  await ui.main.getByRole("searchbox").fill(setup.fourth);
  await eventually("one host", async () => (await ui.main.getByRole("article").count()) === 1);
  await ui.main.getByRole("searchbox").clear();
}

async function discardASparesData(ui) {
  await ui.press("Discard its data", ui.row(setup.spares[0]));
  await ui.confirm("Discard");
  await ui.see("Ready", ui.row(setup.spares[0]));
}

async function markAndDrainAHost(ui) {
  await ui.follow(setup.fourth);
  await ui.main.getByRole("heading", { name: setup.fourth, exact: true }).waitFor();
  for (const label of ["Start maintenance", "End maintenance"]) {
    await ui.press(label);
    await ui.confirm(label);
    assert.equal((await api("GET", hostPath(setup.fourth))).maintenance, label.startsWith("Start"));
  }
  await ui.inspect("host");
  await ui.press("Drain");
  await ui.see("What will happen", ui.dialog);
  await ui.inspect("host-drain");
  await ui.confirm("Drain");
  await ui.see("Succeeded", ui.card("Steps"));
  await eventually("the drain", async () => (await api("GET", "/jobs?kind=host_drain")).items[0].state === "succeeded");
  await ui.inspect("job-steps");
  await ui.follow(`Open ${setup.fourth}`);
  await ui.see("No group has a node here");
  await ui.press("Undo the drain");
  await ui.confirm("Undo the drain");
  await eventually("its spares", async () =>
    (await api("GET", "/spares")).items.some((spare) => spare.host === setup.fourth && spare.state === "ready"),
  );
}

async function repairAndBalance(ui) {
  const { nodes } = await api("GET", "/groups/orders");
  const dead = nodes.find((node) => node.zone === "b");
  signal(dead.address, "SIGKILL");
  await ui.go("Hosts");
  await host(ui, dead.host).getByText("Degraded").waitFor();
  await ui.see("Would stop writes", host(ui, setup.first));
  await ui.press("What if this fails?", host(ui, setup.first));
  await ui.see("fewer nodes than its min_in_sync");
  await ui.inspect("hosts-degraded");
  await eventually("a plan", async () => (await api("POST", "/repair", { dry_run: true })).steps.length > 0);
  await ui.press("Repair now");
  await ui.confirm("Repair");
  await eventually("the repair", async () => (await api("GET", "/jobs?kind=repair")).items[0].state === "succeeded");
  await allHealthy();

  await eventually("a plan", async () => (await api("POST", "/balance", { dry_run: true })).steps.length > 0);
  await ui.go("Hosts");
  await ui.press("Balance");
  await ui.confirm("Balance");
  await eventually("the primary in its zone", async () =>
    (await api("GET", "/groups/orders")).nodes.some((node) => node.role === "primary" && node.zone === "b"),
  );
}

await inConsole(
  createAGroupBySize,
  preferAZone,
  createAClusterAndAddAShard,
  askWhatIf,
  discardASparesData,
  markAndDrainAHost,
  repairAndBalance,
);
