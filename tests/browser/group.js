// A group's page opens whatever its name, and its form saves only what was edited.
import assert from "node:assert/strict";
import { api, eventually, inConsole, setup } from "./session.js";

const path = `/groups/${setup.name}`;

async function openTheGroup(ui) {
  await ui.logInByLink("/topology");
  await ui.follow(setup.name);
  await ui.main.getByRole("heading", { name: setup.name, level: 1, exact: true }).waitFor();
}

async function editBesideAnotherOperator(ui) {
  await ui.follow("Settings");
  await ui.press("Edit");
  await ui.fill("Down after (ms)", "8000");
  const field = ui.dialog.getByLabel("Durability");
  const theirs = (await field.inputValue()) === "sync" ? "async" : "sync";
  await api("PATCH", path, { durability: theirs });
  await eventually("the form to follow", async () => (await field.inputValue()) === theirs);
  await ui.confirm("Save");
  const { durability, down_after_ms } = await api("GET", path);
  assert.deepEqual({ durability, down_after_ms }, { durability: theirs, down_after_ms: 8000 });
}

await inConsole(openTheGroup, editBesideAnotherOperator);
