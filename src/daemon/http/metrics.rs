mod tunnels;

use prometheus_client::{
    collector::Collector,
    encoding::{DescriptorEncoder, EncodeMetric},
    metrics::{MetricType, counter::ConstCounter, gauge::ConstGauge},
    registry::Registry,
};

use crate::{
    core::{diagnosis::Kind, predict::Cause},
    daemon::status::{Flow, LinkStatus, Status},
};

/// A status in the OpenMetrics text format.
pub(super) fn encode(status: Status) -> String {
    let mut registry = Registry::with_prefix("reckond");
    registry.register_collector(Box::new(status));
    let mut text = String::new();
    prometheus_client::encoding::text::encode(&mut text, &registry).expect("writing to a string cannot fail");
    // In the Prometheus text format, which every scraper reads, a counter is described by its full name.
    let counters: Vec<String> =
        text.lines().filter_map(|line| Some(line.strip_prefix("# TYPE ")?.strip_suffix(" counter")?.into())).collect();
    counters.iter().fold(text, |text, name| text.replace(&format!(" {name} "), &format!(" {name}_total ")))
}

impl Collector for Status {
    fn encode(&self, mut encoder: DescriptorEncoder<'_>) -> std::fmt::Result {
        let gateway = self.gateway.unwrap_or_default();
        let counters = [
            ("pdus_sent", "PDUs sent", self.pdus_sent),
            ("sent_bytes", "Bytes of PDUs sent", self.bytes_sent),
            ("send_errors", "Datagrams that the system refused to send", self.send_errors),
            ("pdus_received", "PDUs received and read", self.pdus_received),
            ("received_bytes", "Bytes of PDUs received", self.bytes_received),
            ("pdus_malformed", "PDUs that could not be read", self.malformed),
            ("ticks", "Ticks of the owner", self.ticks),
            ("late_ticks", "Ticks whose work took longer than a tick", self.late_ticks),
            ("feed_lines", "Lines taken from feeds", self.feed_lines),
            ("feed_bad_lines", "Lines of feeds that were refused", self.bad_lines),
            ("datagrams_recorded", "Datagrams recorded", self.recorded),
            ("datagrams_unrecorded", "Datagrams that the disk could not take", self.unrecorded),
            ("gateway_states_heard", "States that the gateway heard", gateway.heard),
            ("gateway_states_dropped", "States that the gateway did not send on", gateway.dropped),
            ("gateway_states_added", "States that the gateway added", gateway.added),
        ];
        let drops = self.kernel_drops.map(|count| ("kernel_drops", "Datagrams that the kernel dropped", count));
        for (name, help, value) in counters.into_iter().chain(drops) {
            ConstCounter::new(value).encode(encoder.encode_descriptor(name, help, None, MetricType::Counter)?)?;
        }
        let gauges = [
            ("uptime_seconds", "Time since the start", Some(self.uptime)),
            ("tick_p99_seconds", "Time within which the work of 99% of recent ticks was done", self.tick_p99),
            ("owned_entities", "Entities owned now", Some(self.owned as f64)),
            ("ghosts", "Ghosts kept now", Some(self.ghosts as f64)),
            ("saving_ratio", "PDUs of the best fixed algorithm for each of ours, on a sample of entities", self.saving),
        ];
        for (name, help, value) in gauges.into_iter().filter_map(|(name, help, value)| Some((name, help, value?))) {
            ConstGauge::new(value).encode(encoder.encode_descriptor(name, help, None, MetricType::Gauge)?)?;
        }
        let mut updates = encoder.encode_descriptor(
            "updates",
            "PDUs sent for owned entities, by cause",
            None,
            MetricType::Counter,
        )?;
        for cause in Cause::ALL {
            ConstCounter::new(self.causes.get(cause).copied().unwrap_or(0))
                .encode(updates.encode_family(&[("cause", cause.word())])?)?;
        }
        encode_links(&self.links, &mut encoder)?;
        tunnels::encode(&self.links, &mut encoder)?;
        let mut findings =
            encoder.encode_descriptor("findings", "Findings that hold now, by kind", None, MetricType::Gauge)?;
        for &kind in Kind::ALL {
            let count = self.findings.iter().filter(|finding| finding.kind == kind).count();
            ConstGauge::new(count as f64).encode(findings.encode_family(&[("kind", kind.word())])?)?;
        }
        Ok(())
    }
}

fn encode_links(links: &[LinkStatus], encoder: &mut DescriptorEncoder<'_>) -> std::fmt::Result {
    type Count<T> = fn(&T) -> u64;
    let each_way: [(&str, &str, Count<Flow>); 3] = [
        ("link_pdus", "PDUs that crossed a link", |flow| flow.pdus),
        ("link_bytes", "Bytes of PDUs that crossed a link", |flow| flow.bytes),
        ("link_filtered_pdus", "PDUs that a filter kept from crossing a link", |flow| flow.filtered),
    ];
    for (name, help, count) in each_way {
        let mut family = encoder.encode_descriptor(name, help, None, MetricType::Counter)?;
        for link in links {
            for (direction, flow) in [("in", &link.received), ("out", &link.sent)] {
                let labels = [("link", link.label.name.as_str()), ("direction", direction)];
                ConstCounter::new(count(flow)).encode(family.encode_family(&labels)?)?;
            }
        }
    }
    let whole: [(&str, &str, Count<LinkStatus>); 5] = [
        ("link_looped_pdus", "PDUs dropped because they had come by another path", |link| link.looped),
        ("link_send_errors", "Datagrams that could not be sent on a link", |link| link.send_errors),
        ("link_missed_events", "Events that did not cross a tunnel because it was down", |link| link.missed_events),
        ("link_states_dropped", "States that thinning kept off a link", |link| link.thinning.dropped),
        ("link_states_added", "States that thinning added on a link", |link| link.thinning.added),
    ];
    for (name, help, count) in whole {
        let mut family = encoder.encode_descriptor(name, help, None, MetricType::Counter)?;
        for link in links {
            ConstCounter::new(count(link)).encode(family.encode_family(&[("link", link.label.name.as_str())])?)?;
        }
    }
    Ok(())
}
