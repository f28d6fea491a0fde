// A group's page lists the proxies that its nodes see, for as long as they do.
import { inConsole, setup } from "./session.js";

async function seeAProxyComeAndGo(ui) {
  await ui.logInByLink("/groups/orders");
  await ui.see(setup.primary, ui.row(`/${setup.proxy}`, ui.card("Proxies")));
  await ui.inspect("group-proxies");
  process.kill(setup.pid, "SIGTERM");
  await ui.card("Proxies").waitFor({ state: "detached" });
}

await inConsole(seeAProxyComeAndGo);
