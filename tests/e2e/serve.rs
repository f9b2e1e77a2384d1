//! `runner serve`: its settings, its refusals, and how it stops.

use std::fs;
use std::net::TcpListener;
use std::path::Path;

use predicates::prelude::*;
use predicates::str::contains;

use crate::support::{FREE_PORTS, Server, program, runner};

/// Stops by itself as soon as it has started, because its stdin is closed.
fn serve(store: &Path) -> assert_cmd::Command {
    let mut command = runner();
    command.args(["serve", "--stop-with-stdin"]).args(FREE_PORTS).arg("--store").arg(store).write_stdin("");
    command
}

#[test]
fn a_second_broker_on_the_same_store_is_refused_and_the_first_is_unharmed() {
    let folder = tempfile::tempdir().unwrap();
    let store = folder.path().join("我的 store");
    let first = Server::start(program(), &store, None, &[]);
    let line = &first.booted;
    assert!(
        line.starts_with("boot success namesrv=127.0.0.1:") && line.contains(" broker=127.0.0.1:"),
        "{line}"
    );
    assert!(line.ends_with(&format!(" store={}", store.display())), "{line}");

    serve(&store).assert().code(3).stderr(contains("我的 store"));
    assert!(store.join("abort").exists());
    first.stop();
    assert!(!store.join("abort").exists());
}

#[cfg(unix)]
#[test]
fn ctrl_c_and_sigterm_are_clean_stops() {
    use rustix::process::{Pid, Signal, kill_process};
    for signal in [Signal::INT, Signal::TERM] {
        let store = tempfile::tempdir().unwrap();
        let server = &mut Server::start(program(), store.path(), None, &[]).process;
        let _stays_open = server.stdin.take();
        kill_process(Pid::from_child(server), signal).unwrap();
        assert!(server.wait().unwrap().success());
        assert!(!store.path().join("abort").exists());
    }
}

#[test]
fn a_busy_port_is_named_with_its_flag_and_nothing_is_touched() {
    let (folder, taken) = (tempfile::tempdir().unwrap(), TcpListener::bind("127.0.0.1:0").unwrap());
    let (store, port) = (folder.path().join("store"), taken.local_addr().unwrap().port().to_string());
    for flag in ["--namesrv-port", "--broker-port"] {
        serve(&store).args([flag, &port]).assert().code(3).stderr(contains(&port).and(contains(flag)));
        assert!(!store.exists());
    }
}

#[test]
fn bad_settings_stop_the_start_and_name_the_key() {
    let folder = tempfile::tempdir().unwrap();
    let store = folder.path().join("store");
    for (setting, advice) in [
        ("flushDiskType=SOON", "SYNC_FLUSH"),
        ("aclEnable=true", "authenticationEnabled"),
        ("brokerRole=SLAVE", "brokerId"),
    ] {
        let key = setting.split('=').next().unwrap();
        serve(&store).args(["--set", setting]).assert().code(2).stderr(contains(key).and(contains(advice)));
    }
    serve(&store).args(["--role", "broker"]).assert().code(2).stderr(contains("namesrvAddr"));
    serve(&store)
        .args(["--set", "listenPort=x", "--lang", "zh"])
        .assert()
        .code(2)
        .stderr(contains("listenPort=x 无效"));
    assert!(!store.exists());
}

#[test]
fn a_file_saved_by_notepad_is_read_and_its_unknown_keys_are_named_once() {
    let folder = tempfile::tempdir().unwrap();
    let (store, file) = (folder.path().join("store"), folder.path().join("broker.conf"));
    let text = "\u{feff}mappedFileSizeCommitLog = 65536\r\n# 注释\r\nuseReentrantLock=true\r\nuseReentrantLock=false\r\n";
    fs::write(&file, text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>()).unwrap();
    serve(&store).arg("-c").arg(&file).assert().success().stderr(contains("useReentrantLock").count(1));
    assert!(fs::read_to_string(store.join("format.json")).unwrap().contains("65536"));
}
