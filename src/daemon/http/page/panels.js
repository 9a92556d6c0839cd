// The figures of the traffic and of each link.

import { element, find, morph, terms } from "./dom.js";
import { counted } from "./words.js";

/** @typedef {import("./world.js").Status} Status */

/** Seconds over which rates are averaged. */
const SPAN = 10;
/** @type {Status[]} */
let recent = [];

/** @param {number} pdus @param {number} bytes */
function traffic(pdus, bytes) {
  const kilobits = bytes / 125;
  const bandwidth = kilobits < 1000 ? `${kilobits.toFixed(1)} kbit/s` : `${(kilobits / 1000).toFixed(1)} Mbit/s`;
  return `${pdus.toFixed(pdus < 100 ? 1 : 0)} PDU/s · ${bandwidth}`;
}

/** @param {import("./world.js").Link} link */
function describeLink({ name, address, direction, received, sent, looped, missed_events: missed, thinning, peers }) {
  const count = (/** @type {number} */ number) => number.toLocaleString("en");
  /** @param {import("./world.js").Flow} flow */
  const way = (flow) => `${traffic(flow.pdus_per_second, flow.bytes_per_second)} · ${count(flow.pdus)} in all`;
  const pairs = terms([
    ["Address", address],
    direction !== "out" && ["In", way(received)],
    direction !== "in" && ["Out", way(sent)],
    received.filtered + sent.filtered > 0 && ["Filtered", `${count(received.filtered)} in, ${count(sent.filtered)} out`],
    thinning.heard > 0 && ["Thinned", `${count(thinning.heard)} states to ${count(thinning.heard - thinning.dropped + thinning.added)}`],
    looped > 0 && ["By a second path", count(looped)],
    missed > 0 && ["Missed while down", counted(missed, "event")],
    peers?.length === 0 && ["Peer", "not connected"],
  ]);
  return [element("h4", name), element("dl", ...pairs, ...(peers ?? []).flatMap(describePeer))];
}

/** @param {import("./world.js").Peer} peer */
function describePeer(peer) {
  const short = (/** @type {number} */ number) => Number(number.toPrecision(2)).toLocaleString("en", { maximumFractionDigits: 6 });
  const { dropped_audio: audio, dropped_other: other, dropped_events: events } = peer;
  return terms([
    ["Peer", peer.address],
    ["Threshold", `${short(peer.position_threshold)} m, ${short(peer.orientation_threshold)}°`],
    ["Round trip", `${(1000 * peer.round_trip).toFixed(0)} ms`],
    ["Loss", `${(100 * peer.loss).toFixed(1)}%`],
    peer.saving > 0 && ["Saving", `${peer.saving.toFixed(1)}×`],
    audio + other + events > 0 && ["Dropped", `${audio} audio, ${other} other, ${events} events`],
  ]);
}

/** @param {Status} status @param {number} entities */
export function showStatus(status, entities) {
  recent = [...recent.filter(({ uptime }) => uptime < status.uptime && uptime > status.uptime - SPAN), status];
  /** @param {"pdus_sent" | "bytes_sent" | "pdus_received" | "bytes_received"} key */
  const rate = (key) => (status[key] - recent[0][key]) / (status.uptime - recent[0].uptime || 1);
  const { saving, kernel_drops: drops } = status;
  const figures = terms([
    ["Entities", entities.toLocaleString("en")],
    ["Received", traffic(rate("pdus_received"), rate("bytes_received"))],
    drops !== 0 && ["Dropped by the system", drops === null ? "unknown" : counted(drops, "datagram")],
    filtered(status) > 0 && ["Filtered out", counted(filtered(status), "PDU")],
    status.pdus_sent > 0 && ["Sent", traffic(rate("pdus_sent"), rate("bytes_sent"))],
    saving !== null && ["Best fixed algorithm", traffic(rate("pdus_sent") * saving, rate("bytes_sent") * saving)],
    saving !== null && ["Saving", `${saving.toFixed(2)}×`],
  ]);
  morph(find("figures"), figures);
  morph(find("links"), status.links.flatMap(describeLink));
  find("empty").hidden = entities > 0;
  morph(find("empty"), [whyEmpty(status)]);
}

/** PDUs that filters have kept out. @param {Status} status */
function filtered({ links }) {
  return links.reduce((sum, link) => sum + link.received.filtered, 0);
}

/** @param {Status} status */
function whyEmpty(status) {
  const links = status.links.filter((link) => link.received.filtered > 0);
  if (links.length === 0) return status.pdus_received > 0 ? "No entities now" : "No entities yet";
  const dropped = links.map(({ name, received }) => `${counted(received.filtered, "PDU")} from ${name}`);
  return `No entities. The filter has dropped ${dropped.join(" and ")}, and passed ${status.pdus_received.toLocaleString("en")}.`;
}
