// Over HTTPS the console logs in, keeps its cookie off plain connections, and is told of changes.
import assert from "node:assert/strict";
import { eventually, inConsole } from "./session.js";

await inConsole(async (ui) => {
  // Polling would bring the page up to date too, so the stream itself is watched.
  const versions = [];
  const devTools = await ui.page.context().newCDPSession(ui.page);
  devTools.on("Network.eventSourceMessageReceived", ({ eventName, data }) => {
    if (eventName === "change") versions.push(JSON.parse(data).version);
  });
  await devTools.send("Network.enable");

  await ui.logInByLink("/groups/orders");
  const cookies = await ui.page.context().cookies();
  assert.deepEqual(
    cookies.map(({ secure, httpOnly }) => ({ secure, httpOnly })),
    [{ secure: true, httpOnly: true }],
  );

  const before = await eventually("the stream's first message", () => versions.at(-1));
  await ui.press("Start maintenance");
  await ui.confirm("Start maintenance");
  await eventually("the change to be announced", () => versions.at(-1) > before);
  await ui.see("End maintenance");
});
