// The findings after a forced promotion end only when an operator ends them.
import { api, eventually, inConsole } from "./session.js";

const isOpen = async (code) => (await api("GET", "/health")).findings.some((finding) => finding.code === code);

async function acknowledgeAndDiscard(ui) {
  await ui.logInByLink("/");
  for (const [label, code] of [
    ["Acknowledge", "possible_loss"],
    ["Discard", "data_set_aside"],
  ]) {
    await ui.press(label);
    await ui.confirm(label);
    await eventually(`${code} to end`, async () => !(await isOpen(code)));
  }
}

await inConsole(acknowledgeAndDiscard);
