//! Growth: with ten times as much of something, one operation should cost the same, and memory should
//! follow what is live, not what is stored.

use std::fmt::Write;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;
use wire::Frame;
use wire::protocol::RuntimeInfo;
use wire::request_code::GET_BROKER_RUNTIME_INFO;

use crate::load::{BUSY, Limit, SINGLE, call, connect, drive};
use crate::messages::{QUEUES, Sends, Topic, max_offset, pull};
use crate::millis;
use crate::report::number;
use crate::servers::{Engine, Flush, Server};

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Messages,
    Topics,
    Connections,
    HeldPulls,
    Timers,
}

/// The smaller sizes. Ten times 90 connections still fit under the usual limit of 1,024 open files.
const SIZES: [(Kind, &str, u64); 5] = [
    (Kind::Messages, "Messages stored", 10_000),
    (Kind::Topics, "Topics", 100),
    (Kind::Connections, "Connections", 90),
    (Kind::HeldPulls, "Held pulls", 1_000),
    (Kind::Timers, "Pending timers", 100_000),
];
const PROBE_MESSAGES: u64 = 10_000;

pub async fn measure(shrink: u64) -> Result<String> {
    let mut table = "| Growth | Size | Median send, µs | Pulled/s | Median new topic, ms | Own memory, MiB | Recovery after kill -9, ms |\n|---|--:|--:|--:|--:|--:|--:|\n".to_string();
    for (kind, name, size) in SIZES {
        eprintln!("Growth: {name}");
        for size in [size / shrink, size / shrink * 10] {
            let mut server = Server::start(Engine::Ours, Flush::Async).await?;
            let connections = grow(&server, kind, size).await?;

            let probe = Topic::create(&server, "probe").await?;
            let sends = probe.send(SINGLE, Limit::count(PROBE_MESSAGES / shrink)).await?;
            let (pulls_per_second, memory) =
                (probe.read_back(sends.count()).await?, server.memory_mib("RssAnon"));
            let new_topic = time_to_create_a_topic(&server).await?;
            drop(connections);

            server.kill_and_start().await?;
            Topic { server: &server, name: "probe" }.read_back(sends.count()).await?;
            check_kept(&server, kind, size).await?;
            let figures = [
                Some(millis(sends.median()) * 1000.0),
                Some(pulls_per_second),
                Some(millis(new_topic)),
                memory,
                Some(millis(server.start_time)),
            ];
            writeln!(table, "| {name} | {size} | {} |", figures.map(number).join(" | "))?;
        }
    }
    Ok(table)
}

async fn time_to_create_a_topic(server: &Server) -> Result<Duration> {
    let mut times = Vec::new();
    for index in 0..21 {
        let started = Instant::now();
        Topic::create(server, &format!("new-{index}")).await?;
        times.push(started.elapsed());
    }
    times.sort();
    Ok(times[times.len() / 2])
}

/// Gives the connections that must stay open for the size to last.
async fn grow(server: &Server, kind: Kind, size: u64) -> Result<Vec<TcpStream>> {
    let (bulk, mut connections) = (Topic::create(server, "bulk").await?, Vec::new());
    let figures = || Frame::request(GET_BROKER_RUNTIME_INFO, &());
    match kind {
        Kind::Messages => _ = bulk.send(BUSY, Limit::count(size)).await?,
        Kind::Topics => {
            for index in 0..size {
                Topic::create(server, &format!("topic-{index}")).await?.send(SINGLE, Limit::count(1)).await?;
            }
        }
        Kind::Connections => {
            for _ in 0..size {
                let mut socket = connect(server.address).await?;
                call(&mut socket, figures()).await?;
                connections.push(socket);
            }
        }
        Kind::HeldPulls => {
            let (mut socket, mut pulls) = (connect(server.address).await?, Vec::new());
            (0..size).for_each(|index| {
                pull(bulk.name, index % QUEUES, 0, Duration::from_secs(60)).encode(&mut pulls)
            });
            socket.write_all(&pulls).await?;
            let held = call(&mut socket, figures()).await?.json::<RuntimeInfo>()?.table.remove("heldPulls");
            ensure!(held == Some(size.to_string()), "{held:?} of {size} pulls are held");
            connections.push(socket);
        }
        Kind::Timers => {
            let timers = Sends::new(bulk.name, QUEUES, 8, r"TIMER_DELAY_SEC\u00013600\u0002");
            drive(server.address, BUSY, Limit::count(size), timers).await?;
        }
    }
    Ok(connections)
}

async fn check_kept(server: &Server, kind: Kind, size: u64) -> Result<()> {
    match kind {
        Kind::Messages => _ = Topic { server, name: "bulk" }.read_back(size).await?,
        Kind::Topics => {
            for index in 0..size {
                Topic { server, name: &format!("topic-{index}") }.read_back(1).await?;
            }
        }
        Kind::Timers => {
            ensure!(max_offset(server, wire::name::TIMER_TOPIC, 0).await? == size, "timers were lost")
        }
        Kind::Connections | Kind::HeldPulls => {}
    }
    Ok(())
}
