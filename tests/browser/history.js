// The filters of the history, a repeated call, and the notice of dropped entries.
import assert from "node:assert/strict";
import { inConsole } from "./session.js";

const field = (ui, label) => ui.main.getByRole("search").getByLabel(label, { exact: true });
const gone = (ui, text) => ui.main.getByText(text).first().waitFor({ state: "detached" });

async function filterEvents(ui) {
  await ui.logInByLink("/events");
  await ui.see("Group kept was created");
  await field(ui, "Group").fill("gone");
  await gone(ui, "Group kept was created");
  await ui.see("Group gone was created");
  await field(ui, "Kind").selectOption({ label: "Group deleted" });
  await gone(ui, "Group gone was created");
  await ui.page.reload();
  await ui.see("Group gone was deleted");
  assert.equal(await ui.main.getByRole("listitem").count(), 1);

  await ui.press("Clear filters");
  await field(ui, "Actor").fill("deployer");
  await gone(ui, "Group gone was deleted");
  await ui.see("down_after_ms from 1000 to 4000");
  await ui.inspect("events-filtered");
  await field(ui, "To").fill("2001-01-01T00:00");
  await ui.see("Nothing matches");
  await field(ui, "To").fill("");
  await ui.see("By deployer");
  await field(ui, "From").fill("2999-01-01T00:00");
  await ui.see("Nothing matches");
}

async function filterFailoversAndJobs(ui) {
  for (const [section, text] of [
    ["Failovers", "Switchover of gone"],
    ["Jobs", "Switch over group gone"],
  ]) {
    await ui.go(section);
    await ui.see(text);
    await field(ui, "Group").fill("kept");
    await ui.see("Nothing matches");
    await field(ui, "Group").fill("gone");
    await ui.see(text);
  }
}

async function readTheAudit(ui) {
  await ui.go("Audit");
  await ui.see("3 times", ui.row("PATCH /groups/kept"));
  await ui.see("or earlier have been dropped");
  await ui.inspect("audit-folded");
  await field(ui, "Kind").selectOption("deleteGroup");
  await gone(ui, "PATCH /groups/kept");
  await ui.see("DELETE /groups/gone");
}

await inConsole(filterEvents, filterFailoversAndJobs, readTheAudit);
