//! The dynamics of a built-in craft: a point mass that leans to turn.

use std::sync::Arc;

use glam::{DQuat, DVec3};
use rand::{Rng, RngExt, SeedableRng};
use rand_pcg::Pcg32;

use super::{Handling, Local, pilot::Pilot};
use crate::motion::GRAVITY;

/// The longest step, in lags, at which the control loops stay stable.
const MAX_STEP: f64 = 0.25;

#[derive(Debug, Clone)]
pub(super) struct Craft {
    handling: Arc<Handling>,
    pilot: Pilot,
    random: Pcg32,
    position: DVec3,
    speed: f64,
    /// Forward along the velocity, and leaning with the lift.
    path: DQuat,
    lean_rate: f64,
    /// In g.
    lift: f64,
    thrust: f64,
    gust: DVec3,
    /// How far the body is shaken from its trim, and how fast.
    shake: (DVec3, DVec3),
    phase: f64,
    body: DQuat,
}

/// The rotation through a small rotation vector, without trigonometry.
#[inline]
fn nudge(turn: DVec3) -> DQuat {
    DQuat::from_vec4((turn * (0.5 + turn.length_squared() / 24.0)).extend(1.0))
}

impl Craft {
    pub fn new(handling: Arc<Handling>, home: DVec3, waypoints: Option<Arc<[DVec3]>>, seed: u64) -> Self {
        let mut random = Pcg32::seed_from_u64(seed);
        let first = waypoints
            .iter()
            .flat_map(|waypoints| waypoints.iter())
            .map(|point| *point - home)
            .find(|way| way.truncate().length() > 0.0);
        let course = first.map_or(random.random_range(0.0..std::f64::consts::TAU), |way| way.y.atan2(way.x));
        let path = DQuat::from_rotation_z(course) * DQuat::from_rotation_x(std::f64::consts::PI);
        Self {
            pilot: Pilot::new(home, waypoints),
            random,
            position: home,
            speed: handling.speed,
            path,
            lean_rate: 0.0,
            lift: 1.0,
            thrust: 0.0,
            gust: DVec3::ZERO,
            shake: Default::default(),
            phase: 0.0,
            body: path,
            handling,
        }
    }

    /// Moves on by `dt` seconds, in as many steps as stability needs.
    #[inline]
    pub fn step(&mut self, dt: f64) -> Local {
        let steps = (dt / (MAX_STEP * self.handling.lag.min(0.3))) as u32 + 1;
        let dt = dt / f64::from(steps);
        for _ in 1..steps {
            self.advance(dt);
        }
        self.advance(dt)
    }

    #[inline]
    fn advance(&mut self, dt: f64) -> Local {
        let (before, flies) = (self.path * DVec3::X * self.speed, self.handling.climb > 0.0);
        let up = self.path.conjugate() * DVec3::Z;
        self.control(up, dt);
        self.stir(dt);

        // In the path's own axes. A craft cannot turn on the spot, so slow ones turn less.
        let mut pull = (DVec3::NEG_Z * self.lift - up) * GRAVITY + self.gust;
        if !flies {
            pull -= up * pull.dot(up);
        }
        let swing = self.speed / (self.speed.powi(2) + (0.2 * self.handling.speed).powi(2));
        let levelling = if flies { DVec3::ZERO } else { up.cross(DVec3::X) * (4.0 * up.x) };
        let turn = DVec3::new(self.lean_rate, -pull.z * swing, pull.y * swing) + levelling;
        self.path = (self.path * nudge(turn * dt)).normalize();
        let pace = self.speed / self.handling.speed;
        self.speed = (self.speed + (self.thrust + (self.gust.x - 0.3 * GRAVITY * up.x) * pace.min(1.0)) * dt).max(0.0);
        let mut velocity = self.path * DVec3::X * self.speed;
        let mut acceleration = (velocity - before) / dt;
        if !flies {
            (velocity.z, acceleration.z) = (0.0, 0.0);
        }
        self.position += (velocity - acceleration * (dt / 2.0)) * dt;
        self.pose(Local { position: self.position, velocity, acceleration, attitude: None }, up, pace, dt)
    }

    /// Works the controls toward the pilot's command. `up` is in the path's axes.
    #[inline]
    fn control(&mut self, up: DVec3, dt: f64) {
        let handling = &*self.handling;
        let command = self.pilot.command(self.position, self.path * DVec3::X, handling, &mut self.random, dt);
        let (lean_rate, lift) = command.stunt.unwrap_or_else(|| {
            // The sine of the lean's error, or all of it when the craft is the wrong way up.
            let (sin, cos) = small_sin_cos(command.lean);
            let (error, upright) = (up.y * cos - up.z * sin, -up.z * cos - up.y * sin > 0.0);
            let error = if upright { error } else { error.signum() };
            let climb = (command.climb - up.x * self.speed) / (5.0 * handling.lag * GRAVITY);
            let lift = (1.0 - up.x * up.x + climb.clamp(-0.7, 2.0)) / (-up.z).max(0.2);
            (
                (error / (2.5 * handling.lag)).clamp(-handling.lean_rate, handling.lean_rate),
                if up.z < 0.0 { lift } else { 0.3 },
            )
        });
        let share = dt / handling.lag;
        self.lean_rate += (lean_rate - self.lean_rate) * share;
        self.lift += (lift - self.lift) * if handling.climb > 0.0 { share } else { 1.0 };
        let wanted = if command.speed > 0.0 { command.speed } else { -0.05 * handling.speed };
        self.thrust += (((wanted - self.speed) / (4.0 * handling.lag)).clamp(-handling.thrust, handling.thrust)
            - self.thrust)
            * share;
    }

    /// Turbulence, or a rough road.
    #[inline]
    fn stir(&mut self, dt: f64) {
        let Handling { gust: (strength, persistence), wobble, .. } = *self.handling;
        let [a, b, c, _] = self.random.next_u32().to_le_bytes().map(|byte| f64::from(byte) / 127.5 - 1.0);
        let share = (dt / persistence).min(1.0);
        let kick = DVec3::new(a, b, c) * (6.0 * share).sqrt();
        self.gust += kick * strength - self.gust * share;
        let (angle, rate) = &mut self.shake;
        *rate += DVec3::new(kick.y * 2.0, kick.z, kick.x) * wobble - (*rate * 2.0 + *angle * 6.0) * dt;
        *angle += *rate * dt;
    }

    /// Sets the body on its path, and adds stride or swell.
    #[inline]
    fn pose(&mut self, mut local: Local, up: DVec3, pace: f64, dt: f64) -> Local {
        let Handling { bank, tilt, sway: (height, frequency), climb, .. } = *self.handling;
        let moving = pace.min(1.0);
        let lean = if bank == 1.0 { 0.0 } else { -up.y * (1.0 + up.y * up.y / 6.0) };
        let pitch = tilt.0 * self.thrust * moving / GRAVITY + tilt.1 * (self.lift - 1.0);
        let mut trim = DVec3::new((bank * moving - 1.0) * lean, pitch, 0.0)
            + self.shake.0 * if climb > 0.0 { 1.0 } else { moving };
        if height > 0.0 {
            self.phase += frequency * dt;
            let (sin, cos) = self.phase.sin_cos();
            local.position.z += height * moving * sin;
            local.velocity.z += height * moving * frequency * cos;
            local.acceleration.z -= height * moving * frequency * frequency * sin;
            trim += DVec3::new(sin, cos / 2.0, 0.0) * (0.15 * height * moving);
        }
        let body = (self.path * nudge(trim)).normalize();
        let spin = (std::mem::replace(&mut self.body, body).conjugate() * body).xyz() * (2.0 / dt);
        Local { attitude: Some((body, spin)), ..local }
    }
}

/// Sine and cosine, to a thousandth up to 1.4 radians, which is close enough to steer by.
#[inline]
fn small_sin_cos(x: f64) -> (f64, f64) {
    let x2 = x * x;
    (x * (1.0 - x2 * (1.0 / 6.0 - x2 * 0.008)), 1.0 - x2 * (0.5 - x2 * (1.0 / 24.0 - x2 * 0.00134)))
}
