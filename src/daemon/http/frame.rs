//! One event of the stream: the status, and every entity in few bytes.

use std::{collections::BTreeMap, net::SocketAddr, time::Duration};

use serde::Serialize;

use super::Scene;
use crate::{
    core::{
        motion::{DVec3, Geodetic, LocalFrame},
        wire::{Appearance, EntityId, EntityType, Marking},
    },
    daemon::{
        net::Clock,
        status::{EntitySnapshot, Status},
        yielding::yielding,
    },
    files::format::{TypeName, type_name},
};

/// Entities in a frame at most. A browser cannot draw more.
const MAX_ENTITIES: usize = 50_000;
/// A frame's period grows by this for each entity, to bound the cost.
const PERIOD_PER_ENTITY: Duration = Duration::from_micros(100);
const MIN_PERIOD: Duration = Duration::from_millis(100);

/// `proto/http.md` names the columns.
#[derive(Serialize)]
struct Row(
    u8,
    EntityId,
    Marking,
    u8,
    EntityType,
    [f64; 3],
    [f32; 3],
    String,
    u64,
    f32,
    bool,
    Option<OwnedRow>,
    f32,
    u8,
    Option<SocketAddr>,
);

/// Metres east and north of the row's place: the truth, the ghost, the last update. Then the
/// ghost's error, the threshold, and the smoothed ghost's error.
#[derive(Serialize)]
struct OwnedRow([f32; 2], [f32; 2], [f32; 2], f32, f32, f32);

#[derive(Serialize)]
struct Frame {
    status: Status,
    /// Seconds until the next frame.
    period: f64,
    /// The name of each entity type in the rows.
    types: BTreeMap<EntityType, TypeName>,
    #[serde(serialize_with = "rows")]
    entities: Vec<Row>,
    #[serde(flatten)]
    more: serde_json::Map<String, serde_json::Value>,
}

fn rows<S: serde::Serializer>(rows: &[Row], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(yielding(rows))
}

/// The frame as JSON, and how long to use it. `clock` gives the `time` and the `epoch` of a scene that has none.
pub(super) fn build(scene: &dyn Scene, clock: Clock) -> (String, Duration) {
    let (status, entities, mut more) = scene.frame(MAX_ENTITIES);
    more.entry("time").or_insert(clock.now().secs().into());
    more.entry("epoch").or_insert(clock.epoch().secs().into());
    let types = entities.iter().map(|entity| entity.ghost.state.entity_type).map(|of| (of, type_name(of))).collect();
    let entities: Vec<Row> = yielding(&entities).map(row).collect();
    let period = MIN_PERIOD.max(PERIOD_PER_ENTITY * entities.len() as u32);
    let frame = Frame { status, period: period.as_secs_f64(), types, entities, more };
    (serde_json::to_string(&frame).unwrap_or_default(), period)
}

fn row(snapshot: &EntitySnapshot) -> Row {
    let (state, place) = (&snapshot.ghost.state, Geodetic::from_ecef(snapshot.ghost.shown.position));
    let frame = LocalFrame::new(place);
    let brief = |value: f64| ((value * 1000.0) as i64 as f64 / 1000.0) as f32;
    let beside = |position: DVec3| frame.point_to_local(position).truncate().to_array().map(brief);
    let owned = snapshot.owned.map(|owned| {
        OwnedRow(
            beside(owned.truth.into()),
            beside(owned.ghost.into()),
            beside(state.position()),
            brief(owned.error),
            owned.threshold as f32,
            brief(snapshot.ghost.shown.position.distance(owned.truth.into())),
        )
    });
    let place = [place.lat, place.lon, place.alt].map(|value| (value * 1e8) as i64 as f64 / 1e8);
    let velocity = frame.vector_to_local(snapshot.ghost.velocity).to_array().map(brief);
    let damage = Appearance::new(state.appearance.get(), state.entity_type).damage.map_or(0, |damage| damage as u8);
    Row(
        state.header.exercise,
        state.id,
        state.marking,
        state.force.side().0,
        state.entity_type,
        place,
        velocity,
        snapshot.model(),
        snapshot.ghost.pdus,
        brief(snapshot.ghost.age),
        snapshot.ghost.stale,
        owned,
        frame.attitude(snapshot.ghost.shown.orientation).heading.round() as f32,
        damage,
        snapshot.ghost.sender,
    )
}
