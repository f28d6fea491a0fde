// An operator's day, from an empty fleet to a rebalanced cluster, done through the console alone.
import assert from "node:assert/strict";
import Redis from "ioredis";
import { api, eventually, inConsole, setup, signal } from "./session.js";

const [spare, ...others] = setup.nodes;
const NODES = { orders: others.slice(0, 3), "orders-b": others.slice(3) };
const BIG_KEY = "<img src=x onerror=alert(1)>big";
const HOT_KEY = "cart:hot";
const CLIENT_NAME = "<b>checkout</b>";

const group = (name = "orders") => api("GET", `/groups/${name}`);
const inSync = (name, count) =>
  eventually(`${count} in sync`, async () => (await group(name)).nodes.filter((node) => node.in_sync).length === count);

async function onPrimary(work) {
  const redis = new Redis(`redis://${(await group()).primary}`, { connectionName: CLIENT_NAME });
  try {
    return await work(redis);
  } finally {
    redis.disconnect();
  }
}

async function logIn(ui, token = setup.token) {
  await ui.page.getByLabel("Access token").fill(token);
  await ui.page.keyboard.press("Enter");
}

async function arrive(ui) {
  await ui.page.goto(setup.url);
  await ui.see("Log in to Redoubt");
  await ui.inspect("login");
  ui.expected = /401/;
  await logIn(ui, "not-the-token");
  await ui.main.getByRole("alert").waitFor();
  ui.expected = null;
  await logIn(ui);
  await ui.see("Set up your first group");
  await ui.inspect("overview-empty");
}

async function createGroup(ui, name) {
  await ui.press("Create a group");
  await ui.fill("Name", name);
  await ui.fill("Nodes", `${NODES[name].join("\n")}\n`);
  if (name === "orders") await ui.inspect("new-group");
  await ui.confirm("Create group");
  await ui.main.getByRole("heading", { name, exact: true }).waitFor();
  await inSync(name, NODES[name].length);
}

async function startOrders(ui) {
  await createGroup(ui, "orders");
  await onPrimary(async (redis) => {
    await redis.mset(Array.from({ length: 3000 }, (_, index) => [`order:${index}`, "paid"]).flat());
    await redis.set(BIG_KEY, "x".repeat(500_000));
  });
  await ui.see("3,001", ui.row(NODES.orders[0], ui.card("Nodes")));
}

async function switchOver(ui) {
  const target = NODES.orders[1];
  await ui.press("Switch over");
  await ui.dialog.getByLabel("New primary").selectOption({ label: target });
  await ui.see(target, ui.dialog.getByRole("list"));
  await ui.inspect("switchover");
  assert.equal((await group()).primary, NODES.orders[0], "the preview changed the primary");
  await ui.confirm("Switch over");
  await ui.see("Succeeded");
  await ui.follow("What happened");
  await ui.see("Switchover of orders");
  await ui.see("Chosen", ui.row(target, ui.card("Candidates")));
  await ui.see("The new primary serves", ui.card("Timeline"));
  await ui.inspect("switchover-explained");
  await ui.follow("Open orders");
  await ui.see("Primary", ui.row(target));
  await inSync("orders", 3);
}

async function seeAKilledPrimaryExplained(ui) {
  const { primary } = await group();
  await ui.go("Overview");
  signal(primary, "SIGKILL");
  await ui.see(primary, ui.card("Health"));
  await ui.see("Next:", ui.card("Health"));
  await ui.card("Health").getByRole("link", { name: "What happened" }).first().waitFor();
  await ui.inspect("overview-trouble");
  await ui.follow("What happened");
  await ui.see("Failover of orders");
  await ui.see("No acknowledged write was lost");
  await ui.see("Chosen", ui.row((await group()).primary, ui.card("Candidates")));
  await ui.see(/127\.0\.0\.1:\d+/, ui.card("Evidence"));
  await ui.see(/\d ms/, ui.card("Timeline"));
  await ui.inspect("failover");

  await ui.follow("Open orders");
  await ui.press("Add a replica");
  await ui.fill("Address", spare);
  await ui.confirm("Add replica");
  await ui.see(/^In sync/, ui.row(spare));
  await ui.press("Remove", ui.row(primary));
  await ui.confirm("Remove");
  await ui.row(primary).waitFor({ state: "detached" });
}

async function tuneTheGroup(ui) {
  await ui.follow("Settings");
  await ui.press("Edit");
  await ui.fill("Down after (ms)", "8000");
  await ui.confirm("Save");
  const { down_after_ms, detection } = await group();
  assert.deepEqual({ down_after_ms, detection }, { down_after_ms: 8000, detection: "adaptive" });
  await ui.press("Edit");
  await ui.dialog.getByLabel("Durability").selectOption("async");
  assert.equal(await ui.dialog.getByLabel("Detection").inputValue(), "fixed");
  await ui.dialog.getByLabel("Detection").selectOption("adaptive");
  await ui.see("a wrong suspicion can lose writes", ui.dialog);
  await ui.dialog.getByLabel("Durability").selectOption("sync");
  await ui.dialog.getByLabel("Detection").selectOption("fixed");
  await ui.dialog.getByLabel("Reads").selectOption("leased");
  await ui.confirm("Save");
  await ui.see("fixed detection");
  await ui.see("leased reads");
  await ui.main.getByRole("searchbox").fill("slowlog");
  await ui.press("Change", ui.row("slowlog-log-slower-than"));
  await ui.fill("Value", "0");
  await ui.confirm("Apply");
  await ui.press("Change", ui.row("slowlog-max-len"));
  await ui.fill("Value", "64");
  await ui.confirm("Apply");
  await ui.press("Remove", ui.row("slowlog-max-len"));
  await ui.confirm("Remove");
  await ui.row("slowlog-max-len").getByText("128").waitFor();
  await ui.inspect("group-settings");

  await onPrimary(async (redis) => {
    await redis.strlen(BIG_KEY);
    await redis.config("SET", "slowlog-log-slower-than", 10_000);
    await ui.follow("Slow log");
    await ui.see(BIG_KEY);
    await ui.inspect("slow-log");
    await ui.follow("Clients");
    await ui.see(CLIENT_NAME);
    await ui.see("replica link");
    await ui.inspect("clients");
  });

  await ui.follow("Summary");
  await ui.follow(spare);
  await ui.press("Start maintenance");
  await ui.confirm("Start maintenance");
  await ui.see("Maintenance started", ui.page);
  await ui.press("Set priority");
  await ui.fill("Priority", "7");
  await ui.confirm("Save");
  const { maintenance, priority } = await api("GET", `/nodes/${spare}`);
  assert.deepEqual({ maintenance, priority }, { maintenance: true, priority: 7 });
  await ui.main.getByRole("img", { name: /^Replication lag over time/ }).waitFor();
  await ui.inspect("node");
  await ui.press("End maintenance");
  await api("PATCH", `/nodes/${spare}`, { maintenance: false }); // Someone else is quicker.
  await ui.main.locator("button[aria-haspopup]", { hasText: "Start maintenance" }).waitFor();
  await ui.confirm("End maintenance");
}

async function findKeys(ui) {
  await ui.go("Big and hot keys");
  await onPrimary(async (redis) => {
    let busy = true;
    const traffic = (async () => {
      while (busy) await Promise.all([redis.incr(HOT_KEY), redis.incr(HOT_KEY), redis.incr(HOT_KEY)]);
    })();
    try {
      await ui.press("Find keys");
      await ui.fill("Seconds to sample", "1");
      await ui.confirm("Start scan");
      await ui.see(/ending at/);
    } finally {
      busy = false;
      await traffic;
    }
  });
  await ui.see(HOT_KEY, ui.card("Hot keys").getByRole("row").nth(1));
  await ui.see(BIG_KEY, ui.card("Big keys").getByRole("row").nth(1));
  await ui.inspect("keys");
  await ui.follow("orders");
  await ui.main.getByRole("img", { name: /^Operations per second over time/ }).waitFor();
  await ui.inspect("group");
}

async function growIntoACluster(ui) {
  await ui.go("Topology");
  await createGroup(ui, "orders-b");
  await ui.go("Slots");
  await ui.press("Create a cluster");
  await ui.fill("Name", "shop");
  await ui.dialog.getByLabel("orders", { exact: true }).check();
  await ui.confirm("Create cluster");
  await ui.see("0-16383", ui.card("Groups"));
  await ui.press("Add a group");
  await ui.confirm("Add group");
  await ui.row("orders-b", ui.card("Groups")).waitFor();
  await ui.inspect("slots-one-owner");
}

async function steerAJob(ui) {
  // At this pace the move cannot end by itself.
  const move = { slots: "0-16000", to: "orders-b", max_bytes_per_second: 100 };
  const { id } = await api("POST", "/clusters/shop/migrations", move);
  await ui.go("Jobs");
  await ui.row("migration").getByRole("link").click();
  await ui.see("Running", ui.main.getByRole("status"));
  await ui.see("limited to 100 B/s");
  for (const [button, state] of [
    ["Pause job", "Paused"],
    ["Resume job", "Running"],
    ["Cancel job", "Cancelled"],
  ]) {
    await ui.press(button);
    await ui.confirm(button);
    await ui.see(state, ui.main.getByRole("status"));
    assert.equal((await api("GET", `/jobs/${id}`)).state, state.toLowerCase());
    await ui.see(state === "Cancelled" ? "Not moved" : state, ui.card("Moves"));
    if (state === "Paused") await ui.inspect("job-paused");
  }
  assert.equal(await ui.main.getByRole("button", { name: / job$/ }).count(), 0);
  await ui.follow("Slot map of shop");
  await ui.see("0-16383", ui.card("Groups"));
}

async function rebalance(ui) {
  await ui.press("Rebalance");
  await ui.see("Move 8,192 slots from orders to orders-b", ui.dialog);
  await ui.inspect("rebalance");
  await ui.confirm("Run the plan");
  await ui.see("Succeeded");
  await ui.see("8,192", ui.row("orders-b", ui.card("Groups")));
}

async function moveADraggedRange(ui) {
  const map = ui.main.getByRole("img", { name: /^Map of the slots/ });
  await map.scrollIntoViewIfNeeded();
  const { x, y, width, height } = await map.boundingBox();
  const centre = (slot) => [
    x + (((slot % 256) + 0.5) * width) / 256,
    y + ((Math.floor(slot / 256) + 0.5) * height) / 64,
  ];
  await ui.page.mouse.move(...centre(2100));
  await ui.page.mouse.down();
  await ui.page.mouse.move(...centre(3299));
  await ui.page.mouse.up();
  assert.equal(await ui.main.getByLabel("Selected slots").inputValue(), "2100-3299");
  await ui.inspect("slots");
  await ui.main.getByLabel("Selected slots").fill("2500-3299,2100-2999");
  await ui.see("1,200 slots selected");
  await ui.press("Move…");
  await ui.see("Move 1,200 slots", ui.dialog);
  await ui.confirm("Run the plan");
  await ui.see("9,392", ui.card("Groups"));
  await ui.press("Memory");
  await ui.see(/Heaviest slots: \d+ on orders\S* \(\d{3} KiB\)/);
  await ui.inspect("slots-memory");
}

async function readTheHistories(ui) {
  const expected = {
    Overview: "orders-b",
    Topology: "Cluster shop",
    Failovers: "Failover of orders",
    Events: "shop",
    Audit: `PATCH /nodes/${spare}`,
    Jobs: "rebalance",
  };
  for (const [section, text] of Object.entries(expected)) {
    await ui.go(section);
    await ui.main.getByRole("heading", { name: section, level: 1 }).waitFor();
    await ui.main.getByText(text).filter({ visible: true }).first().waitFor();
    await ui.inspect(section.toLowerCase());
  }
  await ui.row("rebalance").getByRole("link").click();
  await ui.page.reload();
  await ui.see("8,192 of 8,192 slots");
  await ui.inspect("job");
}

async function shrinkAgain(ui) {
  await ui.go("Slots");
  await ui.press("Remove", ui.row("orders-b", ui.card("Groups")));
  await ui.see("Move 9,392 slots from orders-b to orders", ui.dialog);
  await ui.confirm("Drain and remove");
  await ui.see("over 1 group");
  assert.equal(await onPrimary((redis) => redis.dbsize()), 3002);

  await ui.page.goto(`${setup.url}/groups/orders-b/settings`);
  const replica = (await group("orders-b")).nodes.find((node) => node.role === "replica");
  await ui.press("Force a promotion");
  await ui.dialog.getByLabel("I accept").check();
  await ui.confirm("Promote");
  assert.equal((await group("orders-b")).primary, replica.address);
  await ui.press("Delete the group");
  await ui.see("What will happen", ui.dialog);
  assert.ok(await ui.dialog.getByRole("button", { name: "Delete" }).isDisabled());
  await ui.fill("Type orders-b to confirm", "orders-b");
  await ui.confirm("Delete");
  await ui.see("Cluster shop");
  assert.equal((await api("GET", "/groups")).items.length, 1);
}

async function beRefusedAsAViewer(ui) {
  await ui.go("Tokens");
  await ui.press("New token");
  await ui.fill("Name", "night-shift");
  await ui.confirm("Create token");
  const token = await ui.main.getByLabel("Token", { exact: true }).inputValue();
  await ui.inspect("tokens");
  // A poll may be refused between the end of the session and the reload.
  ui.expected = /401/;
  await Promise.all([ui.page.waitForEvent("load"), ui.press("Log out", ui.page)]);
  ui.expected = null;
  await logIn(ui, token);

  const before = await group();
  await ui.follow("orders", ui.card("Groups"));
  await ui.press("Switch over");
  await ui.see("This needs the operator role", ui.dialog);
  await ui.inspect("refused");
  await ui.page.keyboard.press("Escape");
  await ui.go("Tokens");
  await ui.see("This needs the admin role");
  const headers = { "X-Redoubt-Request": "1" };
  const direct = await ui.page.request.post(`${setup.url}/api/v1/groups/orders/switchover`, { headers, data: {} });
  assert.equal(direct.status(), 403);
  assert.equal((await group()).epoch, before.epoch);

  ui.expected = /401|net::ERR_/;
  await api("DELETE", "/tokens/night-shift");
  await ui.see("Log in to Redoubt");
}

await inConsole(
  arrive,
  startOrders,
  switchOver,
  seeAKilledPrimaryExplained,
  tuneTheGroup,
  findKeys,
  growIntoACluster,
  steerAJob,
  rebalance,
  moveADraggedRange,
  readTheHistories,
  shrinkAgain,
  beRefusedAsAViewer,
);
