//! Links in the running daemon.

use std::time::Duration;

use super::*;

#[test]
fn our_own_entity_crosses_every_gateway_and_each_link_has_its_counts() {
    let (folder, [(near, network), (a, first), (b, second)]) = (Folder::new(), [(); 3].map(|()| socket()));
    let port = free_port();
    let (mut daemon, page) = folder.daemon(&format!(
        "[network]\naddress = '{network}'\nlisten = {port}\n[[entity]]\nmotion = 'boat'\nid = '4:5:6'\n\
         [[gateway]]\nname = 'range'\naddress = '{first}'\n[[gateway]]\naddress = '{}'\nout = {{ pdu-type = [1] }}",
        second.replace("127.0.0.1", "localhost")
    ));
    let first_states = [&near, &a, &b].map(receive);
    assert!(first_states.iter().all(|state| *state == first_states[0] && states(state)[0].id.parts() == [4, 5, 6]));
    near.send_to(&fire(1, 1), ("127.0.0.1", port)).unwrap();
    while receive(&a) != fire(1, 1) {}
    let links = eventually("rates", || {
        Some(get(page, "/api/status")["links"].clone())
            .filter(|links| links[0]["received"]["pdus_per_second"].as_f64() > Some(0.0))
    });
    assert_eq!([0, 1, 2].map(|link| links[link]["name"].clone()), ["network", "range", "gateway-2"]);
    assert_eq!([&links[0]["received"]["bytes"], &links[2]["sent"]["filtered"]], [96, 1]);
    assert_has(request(page, "GET /metrics", ""), "reckond_link_pdus_total{link=\"network\",direction=\"in\"} 1");
    let closing = daemon.stop();
    assert_eq!([&closing["ghosts"], &closing["entities"]], [0, 1]);
    while !states(&receive(&b))[0].is_deactivated() {}
}

#[test]
fn links_that_would_take_each_others_traffic_are_refused_at_the_start() {
    let folder = Folder::new();
    for (config, cause) in [
        ("[network]\naddress = '127.0.0.1:4000'\n[gateway]\naddress = '127.0.0.1:4001'\nlisten = 4000", "share a port"),
        (
            "[[gateway]]\naddress = '239.1.2.4:3000'\n[[gateway]]\naddress = '239.1.2.4:3000'",
            "line 3: gateway-2 is the same",
        ),
        ("[[gateway]]\nname = 'network'\naddress = '239.1.2.4:3000'", "two links are called"),
        ("[[gateway]]\naddress = '239.1.2.4:3000'\nout = { forse = [1] }", "unknown field `forse`"),
    ] {
        folder.write("a.toml", config);
        ["check", "run"]
            .iter()
            .for_each(|command| assert_has(folder.fails(2, &format!("reckond {command} a.toml")), cause));
    }
}

#[test]
fn check_lists_the_links_and_says_what_is_in_the_way() {
    let (folder, (_taken, address)) = (Folder::new(), socket());
    folder.write(
        "a.toml",
        format!("[[feed]]\nudp = '{address}'\n{GATEWAY}name = 'range'\ninterface = 'nowhere0'\nposition-threshold = 2"),
    );
    assert_has(folder.run("reckond check a.toml"), "range    239.1.2.4:3000  nowhere0   both       thinned to 2 m");
    let log = folder.fails(0, "reckond check a.toml");
    assert_has(&log, "range: there is no interface nowhere0");
    assert_has(&log, format!("cannot listen on {address}").as_str());
}

#[test]
fn a_reload_changes_a_links_filter_and_names_the_keys_that_need_a_restart() {
    let (folder, (far, address), port) = (Folder::new(), socket(), free_port());
    let config = format!("[network]\naddress = '127.0.0.1:{port}'\n[[gateway]]\naddress = '{address}'\n");
    let (daemon, page) = folder.daemon(&config);
    folder.write(
        &format!("{page}.toml"),
        format!("rate = 30\nsite = 1\n{config}ttl = 3\nheartbeat = 9\nout = {{ pdu-type = [2] }}"),
    );
    daemon.reload();
    daemon.wait_for("need a restart: gateway.ttl, rate\n");
    eventually("the filter", || {
        far.send_to(&other_pdu(26, &[1; 8]), ("127.0.0.1", port)).unwrap();
        (get(page, "/api/status")["links"][1]["sent"]["filtered"].as_u64() > Some(0)).then_some(())
    });
}

#[test]
fn auto_reload_reads_the_config_once_for_each_save_and_rides_out_its_absence() {
    let (folder, (_sink, address), page) = (Folder::new(), socket(), free_port());
    let config = format!("[network]\naddress = '{address}'\n[[entity]]\nmotion = 'boat'\n");
    folder.write("a.toml", &config);
    let mut daemon = folder.start(&format!("reckond run a.toml --auto-reload --json --http {page}"), "live page");
    for threshold in [0.5, 0.25] {
        // Some editors save by deleting the file and writing another.
        std::fs::remove_file(folder.path("a.toml")).unwrap();
        std::thread::sleep(Duration::from_millis(1200));
        folder.write("a.toml", format!("{config}position-threshold = {threshold}"));
        eventually("the threshold", || {
            (get(page, "/api/entities")[0]["owned"]["threshold"] == threshold).then_some(())
        });
    }
    daemon.stop();
    assert!(daemon.log().matches("reloaded").count() == 2 && !daemon.log().contains("ERROR"), "{}", daemon.log());
}

#[test]
fn a_reload_never_gives_one_link_the_filter_of_another() {
    let (folder, (far, first), (_other, second), port) = (Folder::new(), socket(), socket(), free_port());
    let network = format!("[network]\naddress = '127.0.0.1:{port}'\n");
    let open = format!("[[gateway]]\naddress = '{second}'\n");
    let (daemon, page) =
        folder.daemon(&format!("{network}[[gateway]]\naddress = '{first}'\nout = {{ pdu-type = [2] }}\n{open}"));
    folder.write(&format!("{page}.toml"), format!("{network}{open}"));
    daemon.reload();
    daemon.wait_for("need a restart");
    assert_has(daemon.log(), "no link at the address of gateway, so it keeps its old filters");
    far.send_to(&other_pdu(26, &[1; 8]), ("127.0.0.1", port)).unwrap();
    let links = eventually("the PDU", || {
        Some(get(page, "/api/status")["links"].clone()).filter(|links| links[2]["sent"]["pdus"] == 1)
    });
    assert_eq!(links[1]["sent"]["pdus"], 0);
}

#[test]
fn record_takes_several_addresses_passes_nothing_between_them_and_survives_a_hang_up() {
    let (folder, (sender, _), [first, second]) = (Folder::new(), socket(), [(); 2].map(|()| free_port()));
    let line = format!("reckond record a.pcap --json --address 127.0.0.1:{first} --address 127.0.0.1:{second}");
    let mut record = folder.start(&line, "network-2");
    sender.send_to(&mover(1, 0.0, 1.0).to_vec(), ("127.0.0.1", first)).unwrap();
    if cfg!(unix) {
        record.signal("HUP");
        record.wait_for("going on");
    }
    sender.send_to(&other_pdu(26, &[1; 8]), ("127.0.0.1", second)).unwrap();
    let closing = record.stop();
    assert_eq!([&closing["recorded"], &closing["pdus_received"], &closing["pdus_sent"]], [2, 2, 0]);
    assert_eq!(read_capture(&folder.path("a.pcap")).len(), 2);
}

#[test]
#[cfg(target_os = "linux")]
fn a_second_signal_ends_a_recording_on_a_stalled_disk_and_says_how_much_is_lost() {
    let (folder, (sender, _), [port, page]) = (Folder::new(), socket(), [(); 2].map(|()| free_port()));
    // A pipe that nobody reads takes 64 kB, and then stalls its writer.
    folder.run("mkfifo a.pcap");
    let _reader = std::fs::File::options().read(true).write(true).open(folder.path("a.pcap")).unwrap();
    let line = format!("reckond record a.pcap --overwrite --address 127.0.0.1:{port} --http {page}");
    let mut record = folder.start(&line, "live page");
    for count in 1..=3 {
        sender.send_to(&other_pdu(26, &[1; 65_400]), ("127.0.0.1", port)).unwrap();
        eventually("the datagram", || (get(page, "/api/status")["pdus_received"] == count).then_some(()));
    }
    record.signal("INT");
    std::thread::sleep(Duration::from_millis(500));
    assert!(record.is_running());
    record.signal("INT");
    record.ends_with(4);
    assert_has(record.log(), "3 datagrams are missing");
}

#[test]
#[cfg(unix)]
fn two_signals_at_once_are_one_clean_stop() {
    let (folder, (_far, address)) = (Folder::new(), socket());
    let boats = "[learning]\nsave = 'rules.toml'\n[[entity]]\nmotion = 'boat'\ncount = 500";
    folder.write("a.toml", format!("[network]\naddress = '{address}'\n{boats}"));
    let mut daemon = folder.start("reckond run a.toml --json", "starting");
    folder.write("stop.sh", format!("kill -INT {0}; kill -TERM {0} || true", daemon.id()));
    folder.run("sh stop.sh");
    assert_has(daemon.ends_with(0), "pdus_sent");
    assert!(folder.path("rules.toml").exists());
}

#[test]
fn one_entitys_decisions_can_be_explained() {
    let (folder, [(_near, network), (_far, address)]) = (Folder::new(), [(); 2].map(|()| socket()));
    let boats = "[[entity]]\nmotion = 'boat'\nid = '1:1:1'\ncount = 2\nheartbeat = 0.05";
    folder.write(
        "a.toml",
        format!("[network]\naddress = '{network}'\nlisten = 'off'\n[gateway]\naddress = '{address}'\n{boats}"),
    );
    let daemon = folder.start("reckond run a.toml --explain 1:1:2", "dropped a state");
    assert_has(daemon.log(), "owner: sent an update entity=1:1:2 cause=first");
    assert!(!daemon.log().contains("entity=1:1:1"));
}

#[test]
#[ignore = "needs network namespaces"]
fn three_sites_see_each_other_through_one_hub_by_the_documented_recipe() {
    let recipe = std::fs::read_to_string(project("docs/gateways.md")).unwrap();
    let hub =
        recipe.split("```toml\n").find(|block| block.starts_with("# hub.toml")).unwrap().split("```").next().unwrap();
    let hosts = Hosts::new(4);
    for site in 1..=3 {
        hosts.wire(
            (4, &format!("eth{site}"), &format!("10.0.{site}.1/24")),
            (site, "eth0", &format!("10.0.{site}.2/24")),
        );
    }
    hosts.folder.write("hub.toml", hub);
    let mut hub = hosts.start(4, "reckond run hub.toml --json --http 8000", "live page");
    let _sites = [(1, "10.0.1.255:3000"), (2, "239.1.2.3:3000"), (3, "10.0.3.1:3000")].map(|(site, address)| {
        let config = format!("site = {site}\n[network]\naddress = '{address}'\ninterface = 'eth0'\n[[entity]]\nmotion = 'aircraft'\nheartbeat = 0.5");
        hosts.folder.write(&format!("{site}.toml"), config);
        hosts.start(site, &format!("reckond run {site}.toml --http 8000"), "live page")
    });
    for site in 1..=3 {
        eventually("the other two sites", || {
            let entities = hosts.get(site, "/api/entities");
            let mut sites: Vec<u64> =
                entities.as_array()?.iter().filter_map(|entity| entity["entity"][0].as_u64()).collect();
            sites.sort();
            (sites == [1, 2, 3]).then_some(())
        });
        assert_eq!(hosts.get(site, "/api/status")["findings"], serde_json::json!([]));
    }
    assert_eq!(hub.stop()["findings"], serde_json::json!([]));
}

#[test]
#[ignore = "needs network namespaces"]
fn one_fire_stays_a_few_between_two_real_gateways() {
    let hosts = Hosts::new(3);
    let mut gateways = [2, 3].map(|host| hosts.daemon(host, "[gateway]\naddress = '239.1.2.4:3000'\ninterface = 'e0'"));
    write_capture(&hosts.folder.path("fire.pcap"), &[(at(0.0), fire(1, 1))]);
    hosts.run(1, "reckond replay fire.pcap --interface e0");
    gateways.iter().for_each(|gateway| gateway.wait_for("loop from"));
    assert_eq!(gateways.each_mut().map(|gateway| gateway.stop()["pdus_sent"].clone()), [1, 1]);
}
