//! Decides what a craft should do: follow waypoints, or manoeuvre at random.

use std::sync::Arc;

use glam::DVec3;
use rand::RngExt;
use rand_pcg::Pcg32;

use super::Handling;

/// A random pilot turns for home when this many seconds of travel away.
const RANGE: f64 = 40.0;

/// What the pilot wants now.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Command {
    pub speed: f64,
    /// Positive to the right.
    pub lean: f64,
    pub climb: f64,
    /// By stick alone: the roll rate, and the lift in g.
    pub stunt: Option<(f64, f64)>,
}

#[derive(Debug, Clone)]
pub(super) struct Pilot {
    home: DVec3,
    waypoints: Option<Arc<[DVec3]>>,
    next: usize,
    command: Command,
    /// Seconds until the next manoeuvre.
    left: f64,
}

impl Pilot {
    pub fn new(home: DVec3, waypoints: Option<Arc<[DVec3]>>) -> Self {
        Self { home, waypoints, next: 0, command: Command::default(), left: 0.0 }
    }

    #[inline]
    pub fn command(
        &mut self,
        position: DVec3,
        nose: DVec3,
        handling: &Handling,
        random: &mut Pcg32,
        dt: f64,
    ) -> Command {
        self.left -= dt;
        if self.waypoints.is_some() {
            self.follow(position, nose, handling);
        } else if self.left <= 0.0 {
            self.improvise(position, nose, handling, random);
        }
        self.command
    }

    /// Flies the waypoints in order, and round again.
    fn follow(&mut self, position: DVec3, nose: DVec3, handling: &Handling) {
        let Some(waypoints) = &self.waypoints else { return };
        let way = waypoints[self.next] - position;
        let turn_radius = handling.speed.powi(2) / (crate::motion::GRAVITY * handling.lean.tan());
        // A point inside the turning circle could be orbited for ever.
        let passed = way.dot(nose) < 0.0 && way.truncate().length() < 2.0 * turn_radius;
        if passed && self.left <= 0.0 || way.truncate().length() < 0.5 * turn_radius {
            self.next = (self.next + 1) % waypoints.len();
            self.left = 3.0 * turn_radius / handling.speed;
        }
        let lean = (bearing(nose, way) * handling.speed / 30.0).clamp(-handling.lean, handling.lean);
        self.command = Command {
            speed: handling.speed,
            lean,
            climb: (way.z / 8.0).clamp(-handling.climb, handling.climb),
            stunt: None,
        };
    }

    fn improvise(&mut self, position: DVec3, nose: DVec3, handling: &Handling, random: &mut Pcg32) {
        let mut draw = || random.random_range(-1.0..1.0f64);
        let mut sometimes = |chance: f64| if draw().abs() < chance { draw() } else { 0.0 };
        let (lean, climb, roll, pull) = (sometimes(0.7), sometimes(0.5), sometimes(0.5), sometimes(0.7));
        let way = self.home - position;
        let astray = way.truncate().length() > RANGE * handling.speed;
        let room = 10.0 * handling.climb;
        self.command = Command {
            speed: handling.speed * (1.0 + handling.speed_range * draw()).max(0.0),
            lean: handling.lean * if astray { bearing(nose, way).clamp(-0.7, 0.7) } else { lean },
            climb: handling.climb * (climb + way.z / room.max(1.0)).clamp(-1.0, 1.0),
            stunt: (draw().abs() < handling.stunts && !astray && way.z < room)
                .then(|| (roll * 1.5 * handling.lean_rate, 1.0 + pull.abs() * handling.lean.tan())),
        };
        self.left = handling.dwell * (1.0 + 0.85 * draw());
    }
}

/// The angle to turn right through, to face along `way`.
fn bearing(nose: DVec3, way: DVec3) -> f64 {
    -nose.truncate().perp_dot(way.truncate()).atan2(nose.truncate().dot(way.truncate()))
}
