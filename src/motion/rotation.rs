use glam::{DQuat, DVec3};

/// Angles about z, then the new y, then the newest x, in radians. DIS measures them from ECEF.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Euler {
    /// ψ, about z.
    pub psi: f64,
    /// θ, about y.
    pub theta: f64,
    /// φ, about x.
    pub phi: f64,
}

impl From<Euler> for DQuat {
    fn from(angles: Euler) -> Self {
        Self::from_rotation_z(angles.psi) * Self::from_rotation_y(angles.theta) * Self::from_rotation_x(angles.phi)
    }
}

impl From<DQuat> for Euler {
    /// Solves for ψ + φ and ψ − φ. At gimbal lock only the one that does not matter is lost.
    fn from(q: DQuat) -> Self {
        use std::f64::consts::{FRAC_PI_2, PI, TAU};
        let (a, b, c, d) = (q.w - q.y, q.z + q.x, q.w + q.y, q.z - q.x);
        let (half_sum, half_difference) = (b.atan2(a), d.atan2(c));
        let wrap = |angle: f64| if angle.abs() > PI { angle - TAU.copysign(angle) } else { angle };
        Self {
            psi: wrap(half_sum + half_difference),
            theta: 2.0 * (c * c + d * d).sqrt().atan2((a * a + b * b).sqrt()) - FRAC_PI_2,
            phi: wrap(half_sum - half_difference),
        }
    }
}

/// How a body is turned from the local north, east and down, in degrees.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Attitude {
    /// Clockwise from true north.
    pub heading: f64,
    /// Nose up.
    pub pitch: f64,
    /// Right wing down.
    pub roll: f64,
}

/// The angle, in radians, of the one rotation that takes `a` to `b`.
pub fn angle_between(a: DQuat, b: DQuat) -> f64 {
    rotation_vector(a, b).length()
}

/// The shortest rotation from `from` to `to`, as axis times angle in `from`'s body axes.
pub fn rotation_vector(from: DQuat, to: DQuat) -> DVec3 {
    let step = from.conjugate() * to;
    let sine = step.xyz().length();
    if sine == 0.0 {
        return DVec3::ZERO;
    }
    step.xyz() * (2.0 * (sine / step.w).atan() / sine)
}
