// A daemon on loopback, senders of DIS, and a browser that notes what the plan draws.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { createSocket } from "node:dgram";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { chromium } from "playwright-core";

/** @typedef {import("playwright-core").Page} Page */
/** @typedef {import("node:test").TestContext} Test */

const RECKOND = process.argv[2];
/** Milliseconds for which anything is waited for. */
const WAIT = 20_000;
const DEGREE = Math.PI / 180;
export const PHONE = { viewport: { width: 390, height: 780 }, hasTouch: true, isMobile: true };

/** Errors in any page's scripts, and requests to anywhere but its daemon. @type {string[]} */
export const faults = [];
export const browser = await chromium.launch({ executablePath: execFileSync("sh", ["-c", "command -v chromium"]).toString().trim() });

/** Repeats `check` until it no longer throws. @template T @param {() => Promise<T>} check */
export async function eventually(check) {
  for (const end = Date.now() + WAIT; ; await sleep(50)) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > end) throw error;
    }
  }
}

/** Waits until an element's text matches. @param {Page} page @param {string} selector @param {RegExp} pattern */
export function shows(page, selector, pattern) {
  return eventually(async () => assert.match(await page.locator(selector).innerText(), pattern));
}

async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

/** Runs a daemon until the test ends. @param {Test} test @param {string} config */
export async function startDaemon(test, config = "") {
  const folder = mkdtempSync(join(tmpdir(), "page-"));
  const [port, http] = [await freePort(), await freePort()];
  let child;
  const daemon = {
    address: `http://127.0.0.1:${http}/`,
    port,
    /** @param {string} tables */
    async start(tables) {
      // A daemon with entities of its own sends them where nobody listens.
      const network = tables.includes("[[entity]]") ? `address = "127.0.0.1:${await freePort()}"\nlisten = ${port}` : `address = "127.0.0.1:${port}"`;
      writeFileSync(join(folder, "config.toml"), `[network]\n${network}\n${tables}`);
      child = spawn(RECKOND, ["run", join(folder, "config.toml"), "--json", "--http", String(http)], { stdio: ["ignore", "ignore", "pipe"] });
      let log = "";
      child.stderr.on("data", (text) => (log += text));
      await eventually(async () => assert.match(log, /live page/));
    },
    async stop() {
      if (child.kill("SIGKILL")) await once(child, "exit");
    },
    /** @param {NodeJS.Signals} name */
    signal: (name) => child.kill(name),
  };
  test.after(async () => {
    await daemon.stop();
    rmSync(folder, { recursive: true });
  });
  await daemon.start(config);
  return daemon;
}

/** An Entity State PDU of an entity at rest, which faces along the Earth's x axis. */
function entityState({ id, at: [lat, lon] = [45, 5], marking = "", type = "1:1:0:1", force = 1, exercise = 1, appearance = 0 }) {
  const pdu = Buffer.alloc(144);
  pdu.set([7, exercise, 1, 1]);
  pdu.writeUInt32BE(2 * Math.floor(((Date.now() % 3_600_000) / 3_600_000) * 2 ** 31), 4);
  pdu.writeUInt16BE(pdu.length, 8);
  id.split(":").forEach((part, index) => pdu.writeUInt16BE(Number(part), 12 + 2 * index));
  const [kind, domain, country, category] = type.split(":").map(Number);
  pdu.set([force, 0, kind, domain, country >> 8, country, category], 18);
  const eccentricitySquared = 0.00669438;
  const normal = 6_378_137 / Math.sqrt(1 - eccentricitySquared * Math.sin(lat * DEGREE) ** 2);
  const fromAxis = normal * Math.cos(lat * DEGREE);
  const position = [fromAxis * Math.cos(lon * DEGREE), fromAxis * Math.sin(lon * DEGREE), normal * (1 - eccentricitySquared) * Math.sin(lat * DEGREE)];
  position.forEach((metres, index) => pdu.writeDoubleBE(metres, 48 + 8 * index));
  pdu.writeUInt32BE(appearance, 84);
  pdu[88] = 1;
  pdu[128] = 1;
  pdu.write(marking, 129, 11, "ascii");
  return pdu;
}

/** A simulator that sends the entities it is given at once, and again each second.
 * @param {Test} test @param {{port: number}} daemon @param {object[]} entities */
export async function startSender(test, daemon, entities = [], host = "127.0.0.1") {
  const socket = createSocket("udp4").bind(0, host);
  await once(socket, "listening");
  const living = new Map();
  const transmit = (entity) => socket.send(entityState(entity), daemon.port, "127.0.0.1");
  const heartbeat = setInterval(() => living.forEach(transmit), 1000);
  test.after(() => {
    clearInterval(heartbeat);
    socket.close();
  });
  const sender = {
    address: `${host}:${socket.address().port}`,
    send(entity) {
      living.set(entity.id, entity);
      transmit(entity);
    },
    /** @param {string} id */
    remove(id) {
      transmit({ ...living.get(id), appearance: 1 << 23 });
      living.delete(id);
    },
  };
  entities.forEach(sender.send);
  return sender;
}

/** Runs in the page. Each canvas gets `drawn`: the texts, the symbols' places and the lines of its last picture. */
function noteDrawing() {
  const pen = globalThis.CanvasRenderingContext2D.prototype;
  const before = (name, note) => {
    const original = pen[name];
    pen[name] = function (...values) {
      note(this, ...values);
      return original.apply(this, values);
    };
  };
  before("clearRect", ({ canvas }) => (canvas.drawn = { texts: [], symbols: [], points: 0 }));
  before("translate", ({ canvas }, x, y) => canvas.drawn.symbols.push([x, y]));
  before("lineTo", ({ canvas }) => canvas.drawn.points++);
  before("fillText", (context, text, x, y) => context.canvas.drawn.texts.push({ text, x, y, width: context.measureText(text).width }));
}

/** Opens the page until the test ends.
 * @param {Test} test @param {{address: string}} daemon @param {import("playwright-core").BrowserContextOptions} options */
export async function openPage(test, { address }, options = { viewport: { width: 1400, height: 800 } }) {
  const context = await browser.newContext(options);
  context.setDefaultTimeout(WAIT);
  context.on("weberror", (error) => faults.push(error.error().stack));
  context.on("console", (message) => {
    // The tests stop daemons and ask for entities that have gone, so a request to the API may fail. No other may.
    const isExpected = message.text().startsWith("Failed to load") && message.location().url.startsWith(new URL("/api/", address).href);
    if (message.type() === "error" && !isExpected) faults.push(`${message.text()} (${message.location().url})`);
  });
  context.on("request", (request) => request.url().startsWith(address) || faults.push(request.url()));
  test.after(() => context.close());
  await context.addInitScript(noteDrawing);
  const page = await context.newPage();
  await page.goto(address);
  return page;
}

/** @param {Page} page @returns {Promise<{texts: {text: string, x: number, y: number, width: number}[], symbols: number[][], points: number}>} */
export function drawn(page, selector = "#map") {
  return page.locator(selector).evaluate((canvas) => canvas.drawn);
}

/** Metres for each pixel, by the scale bar. @param {Page} page */
export function metresPerPixel(page) {
  return page.locator("#scale").evaluate((bar) => {
    const [number, unit] = bar.textContent.replace(",", "").split(" ");
    return (number * (unit === "km" ? 1000 : 1)) / bar.getBoundingClientRect().width;
  });
}

/** How many of the plan's pixels have a colour. @param {Page} page @param {string} colour As in CSS. */
export function pixelsOf(page, colour) {
  return page.locator("#map").evaluate((canvas, colour) => {
    const probe = new globalThis.OffscreenCanvas(1, 1).getContext("2d");
    probe.fillStyle = colour;
    probe.fillRect(0, 0, 1, 1);
    const wanted = probe.getImageData(0, 0, 1, 1).data;
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    let count = 0;
    for (let at = 0; at < data.length; at += 4) count += data[at + 3] > 127 && [0, 1, 2].every((part) => Math.abs(data[at + part] - wanted[part]) < 3);
    return count;
  }, colour);
}

/** A computed style of an element. @param {Page} page @param {string} selector @param {string} property */
export function style(page, selector, property, pseudo = "") {
  return page.locator(selector).evaluate((node, [property, pseudo]) => globalThis.getComputedStyle(node, pseudo).getPropertyValue(property), [property, pseudo]);
}

/** Clicks an entity's row, and waits for its panel. @param {Page} page @param {string} marking */
export async function choose(page, marking) {
  await page.locator(".row", { hasText: marking }).click();
  await page.locator("#name", { hasText: marking }).waitFor();
}

/** The panel's value for a term. @param {Page} page @param {string} term */
export function stated(page, term) {
  return page.locator(`#state dt:text-is("${term}") + dd`).innerText();
}
