//! Any bytes from a socket give frames or an error, and a frame that was read can be written and read again.

#![no_main]

use bytes::BytesMut;
use wire::Frame;
use wire::protocol::{EndTransactionRequest, PullRequest, QueryMessageRequest, SendRequest};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    // As they are, and as the header of a frame in each of the two encodings.
    let size = data.len() as u32;
    let framed =
        |encoding: u32| [&(size + 4).to_be_bytes(), &(encoding << 24 | size).to_be_bytes(), data].concat();
    for bytes in [data, &framed(0), &framed(1)] {
        let mut input = BytesMut::from(bytes);
        while let Ok(Some(frame)) = Frame::decode(&mut input) {
            let _ = (frame.header::<SendRequest>(), frame.header::<PullRequest>());
            let _ = (frame.header::<EndTransactionRequest>(), frame.header::<QueryMessageRequest>());
            let mut encoded = BytesMut::new();
            frame.encode(&mut encoded);
            let again = Frame::decode(&mut encoded).unwrap().unwrap();
            assert_eq!(
                (again.code, again.opaque, again.remark, again.body),
                (frame.code, frame.opaque, frame.remark, frame.body)
            );
        }
    }
});
