//! Bodies in fastjson's dialect: whatever can be read can be written and read again.

#![no_main]

use wire::json;
use wire::protocol::*;

macro_rules! read_as {
    ($data:ident: $($body:ty),*) => {$(
        if let Ok(body) = json::from_slice::<$body>($data) {
            json::from_slice::<$body>(json::to_string(&body).as_bytes()).unwrap();
        }
    )*};
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    read_as!(data: Heartbeat, LockQueues, Registration, TopicRoute, TopicStats, ResetOffsets, ConsumerOffsetTable);
});
