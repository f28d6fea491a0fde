// What the browser scripts share. Each takes one argument: the JSON that run_browser() in tests/harness writes.
import assert from "node:assert/strict";
import { createHash, X509Certificate } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as pause } from "node:timers/promises";
import axe from "axe-core";
import { chromium } from "playwright-core";

export const setup = JSON.parse(process.argv[2]);

const DESKTOP = { width: 1360, height: 860 };
const PHONE = { width: 375, height: 740 };
const DEADLINE_MS = 45_000;
const SCREENSHOTS = process.env.REDOUBT_SCREENSHOTS;

export const signal = (address, name) => process.kill(setup.pids[address], name);

export async function api(method, path, body) {
  const response = await fetch(`${setup.url}/api/v1${path}`, {
    method,
    headers: { Authorization: `Bearer ${setup.token}`, ...(body && { "Content-Type": "application/json" }) },
    body: body && JSON.stringify(body),
  });
  const text = await response.text();
  assert.ok(response.ok, `${method} ${path}: ${text}`);
  return text && JSON.parse(text);
}

export async function eventually(what, check) {
  for (const deadline = Date.now() + DEADLINE_MS; Date.now() < deadline; await pause(50)) {
    const result = await check();
    if (result) return result;
  }
  assert.fail(`timed out waiting for ${what}`);
}

/** A page of the console, with the steps that a person takes on it. */
class Console {
  errors = [];
  /** Matches the console errors that the running step provokes on purpose. */
  expected = null;

  constructor(page) {
    this.page = page;
    this.main = page.getByRole("main");
    this.dialog = page.getByRole("dialog");
    page.setDefaultTimeout(DEADLINE_MS);
    page.on("pageerror", (error) => this.errors.push(error.stack));
    page.on("console", (message) => {
      if (message.type() !== "error" || this.expected?.test(message.text())) return;
      this.errors.push(`${message.text()} (${message.location().url})`);
    });
    page.on("request", (request) => {
      if (!request.url().startsWith(setup.url)) this.errors.push(`asked another origin for ${request.url()}`);
    });
  }

  async logInByLink(path = "/") {
    await this.page.goto(`${setup.url}${path}#token=${setup.token}`);
    await this.connection("Live");
  }

  connection = (state) => this.page.getByRole("status", { name: "Connection" }).getByText(state).waitFor();
  go = (name) => this.page.getByRole("navigation", { name: "Sections" }).getByRole("link", { name }).click();
  follow = (name, within = this.main) => within.getByRole("link", { name, exact: true }).first().click();
  press = (name, within = this.main) => within.getByRole("button", { name, exact: true }).first().click();
  fill = (label, text) => this.dialog.getByLabel(label, { exact: true }).fill(text);
  see = (text, within = this.main) => within.getByText(text).first().waitFor();
  card = (name) => this.main.getByRole("region", { name, exact: true });
  row = (text, within = this.main) => within.getByRole("row").filter({ hasText: text });

  async confirm(name) {
    await this.press(name, this.dialog);
    await this.dialog.waitFor({ state: "detached" });
  }

  /** Holds the present view to the accessibility rules in both themes, and to the width of a phone. */
  async inspect(name) {
    const { page } = this;
    await page.getByText("Loading…").first().waitFor({ state: "detached" });
    await page.evaluate(`if (!window.axe) { ${axe.source} }`);
    for (const [theme, rules] of [
      ["dark", ["color-contrast"]],
      ["light", undefined],
    ]) {
      await page.emulateMedia({ colorScheme: theme });
      await page.waitForFunction((scheme) => document.documentElement.style.colorScheme === scheme, theme);
      const options = { resultTypes: ["violations"], preload: false, ...(rules && { runOnly: rules }) };
      const { violations } = await page.evaluate((given) => window.axe.run(given), options);
      for (const { id, impact, nodes } of violations) {
        if (impact !== "serious" && impact !== "critical") continue;
        this.errors.push(`${name}, ${theme}: ${id} in ${nodes[0].html}\n${nodes[0].failureSummary}`);
      }
      await this.#photograph(`${name}-${theme}`);
    }

    await page.setViewportSize(PHONE);
    const width = await page.evaluate(() => document.documentElement.scrollWidth);
    if (width > PHONE.width) this.errors.push(`${name} is ${width} pixels wide on a phone`);
    await this.#photograph(`${name}-phone`);
    await page.setViewportSize(DESKTOP);
  }

  async #photograph(name) {
    if (!SCREENSHOTS) return;
    const fullPage = !(await this.dialog.isVisible());
    await this.page.screenshot({ path: join(SCREENSHOTS, `${name}.png`), fullPage, caret: "initial" });
  }
}

/** The flag that makes Chromium accept the key of this certificate file. Any other is checked as usual. */
function trustOnly(certificate) {
  const key = new X509Certificate(readFileSync(certificate)).publicKey.export({ type: "spki", format: "der" });
  return `--ignore-certificate-errors-spki-list=${createHash("sha256").update(key).digest("base64")}`;
}

/** Runs each step on one page. Any console error or accessibility fault along the way fails the script. */
export async function inConsole(...steps) {
  const args = ["--disable-gpu", "--disable-quic", ...(setup.certificate ? [trustOnly(setup.certificate)] : [])];
  const browser = await chromium.launch({ executablePath: setup.chromium, args });
  const ui = new Console(await browser.newPage({ viewport: DESKTOP, reducedMotion: "reduce", locale: "en-GB" }));
  try {
    for (const step of steps) await step(ui);
    assert.deepEqual(ui.errors, []);
  } catch (error) {
    console.error(`At ${ui.page.url()}:\n${await ui.page.locator("body").innerText()}\n${ui.errors.join("\n")}`);
    throw error;
  } finally {
    await browser.close();
  }
}
