// Kills the primary, and prints the milliseconds until the open topology page has drawn another.
import { inConsole, setup, signal } from "./session.js";

await inConsole(async (ui) => {
  await ui.logInByLink("/topology");
  await ui.main.getByRole("listitem", { name: `primary ${setup.primary}` }).waitFor();
  await ui.page.evaluate((old) => {
    window.drawnAt = new Promise((resolve) => {
      new MutationObserver(() => {
        const shown = document.querySelector('[aria-label^="primary "]')?.ariaLabel;
        if (shown && shown !== `primary ${old}`) requestAnimationFrame(() => resolve(Date.now()));
      }).observe(document.body, { subtree: true, childList: true });
    });
  }, setup.primary);
  const killedAt = Date.now();
  signal(setup.primary, "SIGKILL");
  console.log((await ui.page.evaluate(() => window.drawnAt)) - killedAt);
});
