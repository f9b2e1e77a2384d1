//! A broker for one test to use with our client or with `runner admin`.
//!
//! It is a `runner serve` of its own. To run the same tests on another broker, start that one with [`SETTINGS`]
//! and name its NameServer in `TEST_NAMESRV_ADDR`.

use std::sync::atomic::{AtomicU32, Ordering};

use client::Client;
use tempfile::TempDir;

use crate::support::{PATIENCE, Server, program};

const SETTINGS: [&str; 7] = [
    "flushDiskType=ASYNC_FLUSH",
    "mappedFileSizeCommitLog=8388608",
    "messageDelayLevel=1s",
    "enablePropertyFilter=true",
    "traceTopicEnable=true",
    "transactionCheckInterval=1000",
    "transactionTimeOut=1000",
];

pub struct Served {
    pub namesrv: String,
    /// For this test's topics and groups.
    pub name: String,
    _own: Option<(Server, TempDir)>,
}

impl Served {
    pub fn start() -> Self {
        match std::env::var("TEST_NAMESRV_ADDR") {
            Ok(namesrv) => Self { namesrv, name: fresh_name(), _own: None },
            Err(_) => Self::start_with(&[]),
        }
    }

    /// Always our own broker.
    pub fn start_with(settings: &[&str]) -> Self {
        let store = TempDir::new().unwrap();
        let server = Server::start(program(), store.path(), None, &[&SETTINGS, settings].concat());
        Self { namesrv: server.address("namesrv").into(), name: fresh_name(), _own: Some((server, store)) }
    }

    pub fn run(&self, test: impl AsyncFnOnce(Client, &str)) {
        let runtime = tokio::runtime::Runtime::new().unwrap();
        let test = test(Client::new(&self.namesrv), &self.name);
        runtime.block_on(async { tokio::time::timeout(PATIENCE, test).await.expect("it ends") });
    }
}

fn fresh_name() -> String {
    static COUNT: AtomicU32 = AtomicU32::new(0);
    format!("test-{}-{}", client::now_ms(), COUNT.fetch_add(1, Ordering::Relaxed))
}
