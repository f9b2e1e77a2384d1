//! What was waiting at a checkpoint, so that a start need not read the log from its beginning.
//! It is only a short cut: one that cannot be read is ignored, and costs nothing but time.
//!
//! ```text
//! u8 version | u32 n, JSON of the levels and open transactions | per timer: i64 due time, u64 queue offset
//! ```

use bytes::{Buf, BufMut};
use wire::QueueOffset;

use super::{Parked, Timers};

const VERSION: u8 = 1;
const TIMER_BYTES: usize = 16;

pub fn encode(parked: &Parked) -> Vec<u8> {
    let json = serde_json::to_vec(&(&parked.schedule, &parked.transactions)).expect("their keys are numbers");
    let mut bytes = Vec::with_capacity(5 + json.len() + TIMER_BYTES * parked.timers.waiting.len());
    bytes.put_u8(VERSION);
    bytes.put_u32(json.len() as u32);
    bytes.put_slice(&json);
    for &(due_ms, queue_offset) in &parked.timers.waiting {
        bytes.put_i64(due_ms);
        bytes.put_u64(queue_offset.0);
    }
    bytes
}

pub fn decode(bytes: &[u8]) -> Option<Parked> {
    let (json_size, rest) = bytes.strip_prefix(&[VERSION])?.split_first_chunk()?;
    let (json, timers) = rest.split_at_checked(u32::from_be_bytes(*json_size) as usize)?;
    let (schedule, transactions) = serde_json::from_slice(json).ok()?;
    let (timers, []) = timers.as_chunks::<TIMER_BYTES>() else { return None };
    let timer = |mut bytes: &[u8]| (bytes.get_i64(), QueueOffset(bytes.get_u64()));
    let timers = Timers { waiting: timers.iter().map(|bytes| timer(bytes)).collect() };
    Some(Parked { schedule, timers, transactions, ..Parked::default() })
}
