// Drives the live page against a running demo. Usage: node drive.mjs RECKOND, in a network
// namespace and in a folder that holds marked.pcap, with an entity marked <b>x</b>.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { chromium } from "playwright-core";

const reckond = process.argv[2];

async function startDemo() {
  const demo = spawn(reckond, ["demo", "--json", "--duration", "2m"]);
  process.on("exit", () => demo.kill());
  let log = "";
  while (!log.includes("live page")) log += (await once(demo.stderr, "data"))[0];
  return { demo, address: log.match(/http:\S+/)[0] };
}

const { demo, address } = await startDemo();
const executablePath = execFileSync("sh", ["-c", "command -v chromium"]).toString().trim();
const browser = await chromium.launch({ executablePath });
const page = await browser.newPage({ viewport: { width: 1400, height: 800 } });
const errors = [];
page.on("console", (message) => message.type() === "error" && errors.push(message.text()));
page.on("pageerror", (error) => errors.push(error.message));
page.on("request", (request) => assert.ok(request.url().startsWith(address)));
await page.goto(address);

const rows = page.locator(".row");
await rows.filter({ hasText: "Falcon 1" }).click();
await page.locator("#name", { hasText: "Falcon 1" }).waitFor();
const place = () => page.locator("#state dd").nth(3).textContent();
const picture = () => page.locator("#map").evaluate((canvas) => canvas.toDataURL());
const before = [await place(), await picture()];
await page.waitForTimeout(1000);
assert.notEqual(await place(), before[0]);
assert.notEqual(await picture(), before[1]);

// A close-up centres the selection, so a click in the middle picks it again.
await page.click("#follow");
await page.click("#map");
assert.match(await page.locator(".row.selected").textContent(), /Falcon 1/);
await page.click("#map", { position: { x: 5, y: 5 } });
await page.locator("#hint").waitFor();

await page.locator("#columns button", { hasText: "Marking" }).click();
assert.match(await rows.first().textContent(), /^Extra 300/);

execFileSync(reckond, ["replay", "marked.pcap", "--raw", "--quiet"]);
await page.fill("#search", "<b>");
await rows.filter({ hasText: "<b>x</b>" }).click();
await page.locator("#name", { hasText: "<b>x</b>" }).waitFor();
assert.equal(await rows.count(), 1);
assert.equal(await page.locator("#rows b, #name b").count(), 0);
assert.deepEqual(errors, []);

demo.kill();
await once(demo, "exit");
await page.getByText("The daemon is gone").waitFor();
await startDemo();
await page.getByText("239.1.2.3:3000 on lo").waitFor();
await browser.close();
process.exit(0);
