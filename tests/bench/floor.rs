//! The floor: the least that any broker must do. It appends each frame to a file, syncs it if asked to,
//! and acknowledges it. It parses nothing, indexes nothing and cannot be read from.

use std::fs::File;
use std::io::{BufReader, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::path::Path;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use anyhow::{Context, Result};
use bytes::BufMut;

use crate::load::{first_frame, opaque_in};
use crate::messages::Tally;

const FILE: &str = "frames";

struct Log {
    file: File,
    writes: AtomicU64,
    /// How many writes are on the disk. Whoever holds this syncs for all.
    synced: Option<Mutex<u64>>,
}

pub fn serve(port: u16, syncs: bool) -> Result<()> {
    let file = File::options().create(true).append(true).open(FILE)?;
    let log = &Log { file, writes: 0.into(), synced: syncs.then(Mutex::default) };
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
    std::thread::scope(|threads| {
        for socket in listener.incoming().flatten() {
            threads.spawn(move || append_and_acknowledge(socket, log));
        }
    });
    Ok(())
}

fn append_and_acknowledge(mut socket: TcpStream, log: &Log) -> Result<()> {
    socket.set_nodelay(true)?;
    let (mut input, mut filled, mut acks) = (vec![0; 128 << 10], 0, Vec::new());
    while let count @ 1.. = socket.read(&mut input[filled..])? {
        filled += count;
        let mut whole = 0;
        while let Some((header, body)) = first_frame(&input[whole..filled])? {
            let ack =
                format!(r#"{{"code":0,"flag":1,"opaque":{}}}"#, opaque_in(header).context("no opaque")?);
            acks.put_u32(4 + ack.len() as u32);
            acks.put_u32(ack.len() as u32);
            acks.put_slice(ack.as_bytes());
            whole += 8 + header.len() + body.len();
        }
        (&log.file).write_all(&input[..whole])?;
        let this_write = log.writes.fetch_add(1, SeqCst) + 1;
        if let Some(mut synced) = log.synced.as_ref().and_then(|synced| synced.lock().ok())
            && *synced < this_write
        {
            *synced = log.writes.load(SeqCst);
            log.file.sync_data()?;
        }
        socket.write_all(&acks)?;
        acks.clear();
        input.copy_within(whole..filled, 0);
        filled -= whole;
    }
    Ok(())
}

pub fn read_back(folder: &Path, topic: &str, mut tally: Tally) -> Result<()> {
    let mut file = BufReader::new(File::open(folder.join(FILE))?);
    let (mut size, field) = ([0; 4], format!(r#""b":"{topic}""#));
    while file.read_exact(&mut size).is_ok() {
        let mut frame = size.to_vec();
        file.by_ref().take(u32::from_be_bytes(size).into()).read_to_end(&mut frame)?;
        let (header, body) = first_frame(&frame)?.context("the file ends in half a frame")?;
        if str::from_utf8(header)?.contains(&field) {
            tally.note(body)?;
        }
    }
    tally.check_complete()
}
