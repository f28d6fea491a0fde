// Group orders has two keys and no backups. Cluster shop was flushed shard by shard, and had a gap before that.
import assert from "node:assert/strict";
import { api, eventually, inConsole, setup, signal } from "./session.js";

const latestJob = async () => (await api("GET", "/jobs")).items[0];
const policy = async () => (await api("GET", "/groups/orders")).backup;

async function turnOnAndBackUp(ui) {
  await ui.logInByLink("/groups/orders/backups");
  await ui.see("Backups are off, and none has been taken.");
  await ui.press("Turn on");
  await ui.fill("Snapshot every", "6");
  await ui.dialog.getByLabel("Unit", { exact: true }).first().selectOption("hours");
  await ui.inspect("backup-schedule");
  await ui.confirm("Turn on");
  assert.deepEqual(await policy(), { every_ms: 6 * 3_600_000, keep_ms: 7 * 86_400_000, continuous: true });
  await ui.see("A snapshot every 6 hours and every write between, kept for 7 days.");
  await ui.main.getByRole("slider").waitFor();
  await ui.inspect("group-backups");

  await ui.press("Back up now");
  await ui.confirm("Back up now");
  await ui.see("holds 2 keys");
}

async function crossAGapByKeyboard(ui) {
  await ui.go("Backups");
  const [before, after] = (await api("GET", "/backups?cluster=shop")).archives[0].restorable;
  const card = ui.card("Cluster shop");
  const slider = card.getByRole("slider");
  const chosen = async () => {
    await ui.press("Restore this moment", card);
    const field = ui.dialog.getByLabel("Moment", { exact: true });
    const at = await field.evaluate((input) => new Date(input.value).getTime());
    await ui.confirm("Cancel");
    return at;
  };
  await slider.press("Home");
  assert.equal(await chosen(), before.from);
  assert.equal(before.from, before.to);
  await slider.press("ArrowRight");
  assert.ok((await chosen()) >= after.from);
  await slider.press("Home");
  await slider.press("PageUp");
  assert.equal(await chosen(), after.from);
  await slider.press("ArrowLeft");
  assert.equal(await chosen(), before.to);
  await card.getByText("Restorable times, as a list").click();
  await ui.see("then a gap of", card);
  await ui.inspect("backups");
}

async function restoreABackupIntoANewGroup(ui) {
  await ui.press("Restore", ui.card("Group orders"));
  await ui.fill("Name", "rescue");
  await ui.see(/Restore orders, as of .* into group rescue/, ui.dialog);
  await ui.inspect("restore-new");
  await ui.confirm("Restore");
  await ui.see("Wrote 2 keys, kept 0 that existed, and left out 0 that had expired. Users were restored.");
  assert.ok((await latestJob()).restore.backup);
  await ui.inspect("restore-job");
}

async function undoAFlush(ui) {
  // A group's own list lacks the earlier flush of the other shard.
  await ui.page.goto(`${setup.url}/groups/${setup.flushedLast}/events`);
  await ui.main.getByRole("button", { name: "Restore to just before this" }).waitFor();
  await ui.inspect("flush-event");
  await ui.press("Restore to just before this");
  await ui.press("Into one that exists", ui.dialog);
  await ui.fill("Only keys that match", "<b>*");
  await ui.fill("Group or cluster", "shop");
  await ui.see("<b>*", ui.dialog);
  await ui.fill("Only keys that match", "*");
  await ui.dialog.getByLabel("Replace the keys that exist").check();
  await ui.see("Keys that exist are replaced", ui.dialog);
  await ui.inspect("restore-before-flush");
  await ui.confirm("Restore");
  await ui.see("Wrote 2 keys");
  assert.equal((await latestJob()).restore.at, setup.firstFlush - 1);
}

async function turnOff(ui) {
  await ui.go("Backups");
  await ui.press("Turn off", ui.card("Group orders"));
  await ui.confirm("Turn off");
  await eventually("the backups to stop", async () => (await policy()) === null);
  await ui.see("Backups are off.", ui.card("Group orders"));
}

async function cancelABackup(ui) {
  signal(setup.orders, "SIGSTOP");
  await ui.press("Back up now", ui.card("Group orders"));
  await ui.confirm("Back up now");
  await ui.see("Running");
  assert.deepEqual(await ui.main.getByRole("button").allInnerTexts(), ["Cancel job"]);
  await ui.inspect("backup-job");
  await ui.press("Cancel job");
  await ui.see("This backup is not taken.", ui.dialog);
  await ui.confirm("Cancel job");
  await ui.see("Cancelled");
  signal(setup.orders, "SIGCONT");
}

await inConsole(turnOnAndBackUp, crossAGapByKeyboard, restoreABackupIntoANewGroup, undoAFlush, turnOff, cancelABackup);
