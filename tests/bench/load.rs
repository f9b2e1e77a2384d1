//! The load generator. It shares the machine with the server, so it does as little as it can: it keeps a
//! number of requests in flight, and picks only the code and the number out of each answer.

use std::cell::{Cell, RefCell};
use std::net::SocketAddr;
use std::rc::Rc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use bytes::{Buf, BytesMut};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::task::{JoinSet, LocalSet};
use wire::Frame;

const PHASE_BYTES: u64 = 512 << 20;
const RUN_BYTES: u64 = 2 << 30;
const PATIENCE: Duration = Duration::from_secs(30);

static BYTES_THIS_RUN: AtomicU64 = AtomicU64::new(0);

#[derive(Clone, Copy)]
pub struct Shape {
    connections: usize,
    in_flight: usize,
}

pub const BUSY: Shape = Shape { connections: 4, in_flight: 16 };
pub const SINGLE: Shape = Shape { connections: 1, in_flight: 1 };

/// A phase ends at whichever comes first.
#[derive(Clone, Copy)]
pub struct Limit {
    pub count: u64,
    pub time: Duration,
}

impl Limit {
    pub fn count(count: u64) -> Self {
        Self { count, time: Duration::MAX }
    }
}

/// Requests, numbered from 0.
pub trait Work: 'static {
    /// Appends a request whose `opaque` is `FIRST_OPAQUE + number`.
    fn request(&mut self, number: u64, out: &mut Vec<u8>);

    fn check(&mut self, _answer_body: &[u8]) -> Result<()> {
        Ok(())
    }
}

/// From here on every `opaque` has nine digits, so one can be written over another.
pub const FIRST_OPAQUE: u64 = 100_000_000;

pub struct Measured {
    pub time: Duration,
    /// Shortest first.
    latencies: Vec<Duration>,
}

impl Measured {
    pub fn count(&self) -> u64 {
        self.latencies.len() as u64
    }

    pub fn per_second(&self) -> f64 {
        self.count() as f64 / self.time.as_secs_f64()
    }

    pub fn median(&self) -> Duration {
        self.latencies[self.latencies.len() / 2]
    }

    pub fn p99(&self) -> Duration {
        p99(&self.latencies)
    }
}

pub fn p99<T: Copy>(sorted: &[T]) -> T {
    sorted[(sorted.len() * 99).div_ceil(100) - 1]
}

struct Phase<W> {
    work: RefCell<W>,
    limit: Limit,
    started: Instant,
    bytes: Cell<u64>,
    /// By request: when it was sent, then how long its answer took.
    times: RefCell<Vec<Duration>>,
}

/// Runs a phase, and gives the work back. Any answer but a success is an error.
pub async fn drive<W: Work>(
    address: SocketAddr,
    shape: Shape,
    limit: Limit,
    work: W,
) -> Result<(Measured, W)> {
    let mut sockets = Vec::new();
    for _ in 0..shape.connections {
        sockets.push(connect(address).await?);
    }
    let phase = Rc::new(Phase {
        work: work.into(),
        limit,
        started: Instant::now(),
        bytes: 0.into(),
        times: Vec::new().into(),
    });
    let (thread, mut connections) = (LocalSet::new(), JoinSet::new());
    for socket in sockets {
        connections.spawn_local_on(keep_busy(phase.clone(), socket, shape.in_flight), &thread);
    }
    thread.run_until(connections.join_all()).await.into_iter().collect::<Result<()>>()?;
    let phase = Rc::into_inner(phase).context("a connection is still running")?;
    let (time, mut latencies) = (phase.started.elapsed(), phase.times.into_inner());
    latencies.sort();
    Ok((Measured { time, latencies }, phase.work.into_inner()))
}

async fn keep_busy<W: Work>(phase: Rc<Phase<W>>, mut socket: TcpStream, most_in_flight: usize) -> Result<()> {
    let (mut output, mut input, mut in_flight) = (Vec::new(), BytesMut::new(), 0);
    loop {
        output.clear();
        in_flight += phase.write_requests(most_in_flight - in_flight, &mut output)?;
        if in_flight == 0 {
            return Ok(());
        }
        socket.write_all(&output).await?;
        read_more(&mut socket, &mut input).await?;
        in_flight -= phase.read_answers(&mut input)?;
    }
}

impl<W: Work> Phase<W> {
    fn write_requests(&self, room: usize, out: &mut Vec<u8>) -> Result<usize> {
        let (now, mut times) = (self.started.elapsed(), self.times.borrow_mut());
        let count = if now < self.limit.time { room.min(self.limit.count as usize - times.len()) } else { 0 };
        for _ in 0..count {
            self.work.borrow_mut().request(times.len() as u64, out);
            times.push(now);
        }
        let size = out.len() as u64;
        self.bytes.set(self.bytes.get() + size);
        ensure!(self.bytes.get() <= PHASE_BYTES, "this phase would write more than 512 MiB");
        ensure!(
            BYTES_THIS_RUN.fetch_add(size, Ordering::Relaxed) + size <= RUN_BYTES,
            "this run would write more than 2 GiB; try --shrink 2"
        );
        Ok(count)
    }

    fn read_answers(&self, input: &mut BytesMut) -> Result<usize> {
        let (now, mut times, mut count) = (self.started.elapsed(), self.times.borrow_mut(), 0);
        while let Some((header, body)) = first_frame(input)? {
            ensure!(header.starts_with(br#"{"code":0,"#), "refused: {}", String::from_utf8_lossy(header));
            let number = opaque_in(header).and_then(|opaque| opaque.checked_sub(FIRST_OPAQUE));
            let time =
                number.and_then(|number| times.get_mut(number as usize)).context("an answer to nothing")?;
            *time = now - *time;
            self.work.borrow_mut().check(body)?;
            input.advance(8 + header.len() + body.len());
            count += 1;
        }
        Ok(count)
    }
}

/// The header and the body of the first frame, if all of it is there.
pub fn first_frame(bytes: &[u8]) -> Result<Option<(&[u8], &[u8])>> {
    let Some(mut frame) = Frame::size_at(bytes)?.and_then(|size| bytes.get(4..size)) else { return Ok(None) };
    let header_size = frame.try_get_u32()? as usize;
    frame.split_at_checked(header_size).context("not a frame with a JSON header").map(Some)
}

pub fn opaque_in(header: &[u8]) -> Option<u64> {
    const KEY: &[u8] = br#""opaque":"#;
    let digits = &header[header.windows(KEY.len()).rposition(|window| window == KEY)? + KEY.len()..];
    Some(
        digits
            .iter()
            .take_while(|digit| digit.is_ascii_digit())
            .fold(0, |number, digit| number * 10 + u64::from(digit - b'0')),
    )
}

pub async fn connect(address: SocketAddr) -> Result<TcpStream> {
    let socket = TcpStream::connect(address).await?;
    socket.set_nodelay(true)?;
    Ok(socket)
}

async fn read_more(socket: &mut TcpStream, input: &mut BytesMut) -> Result<()> {
    input.reserve(256 << 10);
    let count =
        tokio::time::timeout(PATIENCE, socket.read_buf(input)).await.context("the server is silent")??;
    ensure!(count > 0, "the server hung up");
    Ok(())
}

/// One request and its answer, for what is not being timed closely.
pub async fn call(socket: &mut TcpStream, request: Frame) -> Result<Frame> {
    let (mut output, mut input) = (Vec::new(), BytesMut::new());
    request.encode(&mut output);
    socket.write_all(&output).await?;
    loop {
        if let Some(answer) = Frame::decode(&mut input)? {
            ensure!(answer.code == 0, "request {} got code {}: {}", request.code, answer.code, answer.remark);
            return Ok(answer);
        }
        read_more(socket, &mut input).await?;
    }
}
