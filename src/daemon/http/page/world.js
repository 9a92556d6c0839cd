// What the page knows: the entities of the last frame, with their recent past.

import { moved, toPlace, toPoint, toStep } from "./globe.js";
import { shapeOf } from "./symbols.js";

const FORCES = ["other", "friendly", "opposing", "neutral"];
const DAMAGE = ["none", "slight", "moderate", "destroyed"];
/** Seconds of trail and of error that are kept. */
export const MEMORY = 30;
/** Trail points for all entities together, which bounds memory and drawing time. */
const TRAIL_BUDGET = 40_000;
/** A frame that is this many seconds late starts the trails afresh, since the path between is unknown. */
const GAP = 5;
/** Periods for which entities are carried on when no frame comes. */
const MAX_LEAD = 1.5;

/**
 * @typedef {import("./globe.js").Vector} Vector
 * @typedef {object} Owned What only an entity's owner knows.
 * @property {Vector} truth
 * @property {Vector} ghost
 * @property {Vector} smoothed
 * @property {Vector} [update] Where a PDU was sent, if one was since the frame before.
 * @property {number} ghostError
 * @property {number} smoothedError
 * @property {number} threshold
 */

/**
 * @typedef {object} Entity The same object for as long as the entity lives.
 * @property {string} key Exercise and ID, as the API takes them.
 * @property {number} exercise
 * @property {string} id
 * @property {string} marking
 * @property {string} force
 * @property {string} type
 * @property {string} typeName
 * @property {import("./symbols.js").Shape} shape
 * @property {string} damage
 * @property {string | null} sender
 * @property {number[]} place Latitude, longitude and height in the last frame.
 * @property {Vector} point The same place on the globe.
 * @property {Vector} velocity How far that point moves in a second.
 * @property {number} speed
 * @property {number} heading
 * @property {string} model
 * @property {number} pdus
 * @property {number} age
 * @property {boolean} stale
 * @property {Owned | undefined} owned
 * @property {{time: number, point: Vector, owned?: Owned}[]} trail Oldest first, and never empty.
 */

/**
 * @typedef {[number[], number[], number[], number, number, number]} OwnedRow
 * @typedef {[number, string, string, number, string, number[], number[], string, number, number, boolean, OwnedRow | null, number, number, string | null]} Row
 * @typedef {{detail: string, entity: string | null, count: number, last: number}} Case
 * @typedef {{kind: string, sender: string | null, cases: Case[], cure: string}} Finding
 * @typedef {{pdus: number, pdus_per_second: number, bytes_per_second: number, filtered: number}} Flow
 * @typedef {{heard: number, dropped: number, added: number}} Thinning
 * @typedef {{address: string, saving: number, round_trip: number, loss: number, position_threshold: number, orientation_threshold: number, dropped_audio: number, dropped_other: number, dropped_events: number}} Peer
 * @typedef {{name: string, address: string, direction: string, received: Flow, sent: Flow, looped: number, missed_events: number, thinning: Thinning, peers?: Peer[]}} Link
 * @typedef {{uptime: number, network: string, pdus_sent: number, bytes_sent: number, pdus_received: number, bytes_received: number, kernel_drops: number | null, saving: number | null, links: Link[], findings: Finding[]}} Status
 */

/**
 * @typedef {object} Frame One event of the stream, as proto/http.md describes it.
 * @property {Status} status
 * @property {number} time
 * @property {number} period
 * @property {number | string} epoch
 * @property {Record<string, string>} types
 * @property {Row[]} entities
 * @property {number} [speed]
 * @property {any} [review]
 */

export class World {
  /** @type {Map<string, Entity>} */
  entities = new Map();
  /** @type {Entity | undefined} */
  selected;
  /** The entity that was selected when it went, and when that was. @type {{entity: Entity, time: number} | undefined} */
  removed;
  /** The last frame's Unix time, the seconds for which it lasts, and how fast its time runs. */
  time = 0;
  period = 0;
  speed = 1;
  /** When the last frame came, on the page's clock. */
  #arrival = 0;
  /** Seconds played, forward or backward, by which trails age. */
  #played = 0;
  /** @type {Frame["epoch"] | undefined} */
  #epoch;

  /** @param {Entity} [entity] */
  select(entity) {
    this.selected = entity && this.entities.get(entity.key);
    this.removed = undefined;
  }

  /** @param {Frame} frame */
  take(frame) {
    const arrival = performance.now() / 1000;
    const isContinuous = frame.epoch === this.#epoch && arrival - this.#arrival < this.period + GAP;
    // A restarted daemon's entities are new ones, whatever their IDs. A seek keeps them.
    if (frame.epoch !== this.#epoch && !frame.review) {
      this.entities.clear();
      this.select();
    }
    if (isContinuous) this.#played += Math.abs(frame.time - this.time);
    else for (const entity of this.entities.values()) entity.trail = [];
    this.#epoch = frame.epoch;
    this.#arrival = arrival;
    this.time = frame.time;
    this.period = frame.period;
    this.speed = frame.speed ?? 1;

    const trailLength = Math.max(2, TRAIL_BUDGET / frame.entities.length);
    const entities = frame.entities.map((row) => this.#update(row, frame.types, trailLength));
    this.entities = new Map(entities.map((entity) => [entity.key, entity]));
    this.#keepSelection();
  }

  /** Notes that the selected entity has gone, and selects it again if it comes back. */
  #keepSelection() {
    const wanted = this.selected ?? this.removed?.entity;
    if (!wanted) return;
    const present = this.entities.get(wanted.key);
    if (present && (present === wanted || isSame(wanted, present))) return this.select(present);
    this.selected = undefined;
    this.removed ??= { entity: wanted, time: this.time };
  }

  /** @param {Row} row @param {Frame["types"]} types @param {number} trailLength */
  #update(row, types, trailLength) {
    const latest = parse(row, types);
    const known = this.entities.get(latest.key);
    // A count that falls belongs to a new entity, which took the ID between two frames.
    const before = known && (latest.pdus >= known.pdus || this.speed <= 0) ? known : undefined;
    if (latest.owned && (!before || before.pdus === latest.pdus)) latest.owned.update = undefined;
    const trail = before?.trail ?? [];
    if (trail.at(-1)?.time !== this.#played) trail.push({ time: this.#played, point: latest.point, owned: latest.owned });
    while (trail[0].time < this.#played - MEMORY || (trail.length > trailLength && before !== this.selected)) trail.shift();
    return Object.assign(before ?? latest, latest, { trail });
  }

  /** Seconds by which entities are carried on from the last frame: up to now, but not for long. */
  lead() {
    return this.speed * Math.min(performance.now() / 1000 - this.#arrival, MAX_LEAD * this.period);
  }

  /** The latitude and longitude at which an entity is drawn now. @param {Entity} entity */
  placeOf({ point, velocity }) {
    return toPlace(moved(point, velocity, this.lead()));
  }
}

/** @param {Entity} one @param {Entity} other */
function isSame(one, other) {
  return one.marking === other.marking && one.type === other.type;
}

/** @param {Row} row @param {Frame["types"]} types @returns {Entity} */
function parse([exercise, id, marking, force, type, place, velocity, model, pdus, age, stale, owned, heading, damage, sender], types) {
  const point = toPoint(place);
  const beside = (/** @type {number[]} */ metres) => moved(point, toStep(place, metres));
  return {
    key: `${exercise}/${id}`,
    exercise,
    id,
    marking,
    force: FORCES[force],
    type,
    typeName: types[type],
    shape: shapeOf(type),
    damage: DAMAGE[damage],
    sender,
    place,
    point,
    velocity: toStep(place, velocity),
    speed: Math.hypot(...velocity),
    heading,
    model,
    pdus,
    age,
    stale,
    owned: owned
      ? {
          smoothed: point,
          truth: beside(owned[0]),
          ghost: beside(owned[1]),
          update: beside(owned[2]),
          ghostError: owned[3],
          threshold: owned[4],
          smoothedError: owned[5],
        }
      : undefined,
    trail: [],
  };
}
