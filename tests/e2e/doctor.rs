//! `runner doctor`.

use std::net::TcpListener;
use std::path::Path;

use assert_cmd::Command;
use predicates::prelude::*;
use predicates::str::contains;

use crate::support::{FREE_PORTS, runner};

fn doctor(home: &Path) -> Command {
    let mut command = runner();
    command
        .arg("doctor")
        .args(FREE_PORTS)
        .env("HOME", home)
        .env_remove("XDG_DATA_HOME")
        .env_remove("ROCKETMQ_HOME");
    command
}

#[test]
fn a_machine_without_apache_rocketmq_is_fine() {
    let home = tempfile::tempdir().unwrap();
    doctor(home.path())
        .assert()
        .success()
        .stdout(contains("ok    Built-in broker").and(contains("note  Apache")));
}

#[test]
fn every_problem_is_named_with_its_cure() {
    let home = tempfile::tempdir().unwrap();
    let stranger = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = stranger.local_addr().unwrap().port().to_string();
    let absent = home.path().join("absent");
    doctor(home.path())
        .args(["--namesrv-port", &port])
        .envs([("TMPDIR", &absent), ("TMP", &absent)])
        .assert()
        .code(3)
        .stdout(
            contains(format!("FAIL  NameServer port: {port}"))
                .and(contains("--namesrv-port"))
                .and(contains("FAIL  Temporary folder")),
        );
}
