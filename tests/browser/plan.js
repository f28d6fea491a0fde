// A plan that has become outdated is refused and drawn anew. Groups a and b have half the slots each, and b is full.
import assert from "node:assert/strict";
import { api, inConsole } from "./session.js";

async function approveAnOutdatedPlan(ui) {
  await ui.logInByLink("/clusters/shop");
  await ui.press("Remove", ui.card("Groups").getByRole("row").nth(1));
  await ui.see("Move 8,192 slots from a to b", ui.dialog);
  await ui.see(/About .* of keys will be evicted/, ui.dialog);
  await ui.inspect("plan-evicts");

  const { id } = await api("POST", "/clusters/shop/migrations", { slots: "100-199", to: "b" });
  assert.equal((await api("GET", `/jobs/${id}?wait=30`)).state, "succeeded");
  ui.expected = /409/;
  await ui.press("Drain and remove", ui.dialog);
  await ui.see("The plan is outdated", ui.dialog);
  assert.equal((await api("GET", "/jobs")).items.length, 1);
}

async function approveTheNewPlan(ui) {
  await ui.see("Move 8,092 slots from a to b", ui.dialog);
  await ui.confirm("Drain and remove");
  await ui.see("over 1 group");
}

await inConsole(approveAnOutdatedPlan, approveTheNewPlan);
