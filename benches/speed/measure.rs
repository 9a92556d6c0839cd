use std::time::{Duration, Instant};

use crate::Running;

pub fn report(what: &str, ours: String, peer: String, goal: &str, met: bool) {
    let verdict = if goal.is_empty() {
        ""
    } else if met {
        "yes"
    } else {
        "NO"
    };
    println!("| {what} | {ours} | {peer} | {goal} | {verdict} |");
}

/// The least time that `work` takes in several tries, in seconds.
pub fn fastest(tries: u32, mut work: impl FnMut()) -> f64 {
    let timed = |_| {
        let start = Instant::now();
        work();
        start.elapsed().as_secs_f64()
    };
    (0..tries).map(timed).fold(f64::MAX, f64::min)
}

/// The CPU seconds that all of a process's threads have used.
pub fn cpu(process: &Running) -> f64 {
    let threads = std::fs::read_dir(format!("/proc/{}/task", process.id())).unwrap().flatten();
    let nanos = |text: String| text.split(' ').next().unwrap().parse::<f64>().unwrap();
    threads.filter_map(|thread| std::fs::read_to_string(thread.path().join("schedstat")).ok()).map(nanos).sum::<f64>()
        / 1e9
}

/// The share of a core that a process uses over some seconds.
pub fn load(process: &Running, seconds: f64) -> f64 {
    let before = cpu(process);
    pause(seconds);
    (cpu(process) - before) / seconds
}

/// The most megabytes that a process has had resident, or zero once it has ended.
pub fn peak_memory(process: &Running) -> f64 {
    let status = std::fs::read_to_string(format!("/proc/{}/status", process.id())).unwrap_or_default();
    status
        .lines()
        .find_map(|line| line.strip_prefix("VmHWM:")?.split_whitespace().next()?.parse::<f64>().ok())
        .unwrap_or(0.0)
        * 1.024e-3
}

pub fn pause(seconds: f64) {
    std::thread::sleep(Duration::from_secs_f64(seconds));
}

pub fn percentile(mut values: Vec<f64>, share: f64) -> f64 {
    values.sort_by(f64::total_cmp);
    values[((values.len() - 1) as f64 * share) as usize]
}

/// This program, as the first word of a command.
pub fn myself() -> String {
    std::env::current_exe().unwrap().display().to_string()
}

pub fn number(value: &serde_json::Value) -> f64 {
    value.as_f64().unwrap()
}
