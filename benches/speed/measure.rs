use std::time::{Duration, Instant};

use crate::Running;

pub fn report(what: &str, ours: String, peer: String, goal: &str, met: bool) {
    println!("| {what} | {ours} | {peer} | {goal} | {} |", if met { "yes" } else { "NO" });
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

/// Of some rounds, the one whose ratio of its first rival's cost to its second's is the median. A virtual
/// machine's speed shifts from one minute to the next, so rivals take turns.
pub fn median_round<T, const N: usize>(rounds: usize, round: impl Fn() -> [T; N], cost: impl Fn(&T) -> f64) -> [T; N] {
    let mut results: Vec<_> = (0..rounds).map(|_| round()).collect();
    let ratio = |result: &[T; N]| cost(&result[0]) / cost(&result[1]);
    results.sort_by(|a, b| ratio(a).total_cmp(&ratio(b)));
    results.swap_remove(rounds / 2)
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

/// A figure that has no goal.
pub fn note(what: &str, figure: String) {
    println!("| {what} | {figure} |  |  |  |");
}

pub fn against_peer(what: &str, ours: f64, theirs: f64, share: f64) {
    report(
        what,
        format!("{ours:.0} ns: {:.2} of the peer's", ours / theirs),
        format!("{theirs:.0} ns"),
        &share.to_string(),
        ours <= share * theirs,
    );
}

pub fn growth(what: &str, cpu: f64, memory: f64) {
    report(
        what,
        format!("{cpu:.1}× the CPU, {memory:.1}× the memory"),
        String::new(),
        "13×, 10×",
        cpu <= 13.0 && memory <= 10.0,
    );
}

/// The seconds for each item of a small load, and of one ten times as large.
pub fn scaling(what: &str, [small, large]: [f64; 2]) {
    let costs = format!("{:.2} µs, {:.2} µs", 1e6 * small, 1e6 * large);
    report(what, costs, String::new(), "1.3× the first", large <= 1.3 * small);
}
