// The cluster daemon has no backup-to.
import assert from "node:assert/strict";
import { inConsole, setup } from "./session.js";

async function learnWhatIsMissing(ui) {
  await ui.logInByLink("/backups");
  await ui.see("This cluster daemon has nowhere to keep backups.");
  await ui.page.goto(`${setup.url}/groups/orders/backups`);
  await ui.see("This cluster daemon has nowhere to keep backups.", ui.card("Backups"));
  for (const name of ["Back up now", "Turn on"]) assert.ok(await ui.main.getByRole("button", { name }).isDisabled());
  await ui.inspect("no-destination");
}

await inConsole(learnWhatIsMissing);
