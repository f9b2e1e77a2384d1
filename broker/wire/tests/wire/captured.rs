use std::fmt::Debug;

use base64::Engine;
use bytes::BytesMut;
use serde::Serialize;
use serde::de::DeserializeOwned;
use wire::protocol::*;
use wire::*;

/// Each captured frame's label and bytes.
pub fn captured() -> impl Iterator<Item = (&'static str, Vec<u8>)> {
    include_str!("frames.txt").lines().filter(|line| !line.starts_with('#')).map(|line| {
        let (label, bytes) = line.rsplit_once(' ').unwrap();
        (label, base64::engine::general_purpose::STANDARD.decode(bytes).unwrap())
    })
}

pub fn decode(bytes: &[u8]) -> Frame {
    let mut input = BytesMut::from(bytes);
    let frame = Frame::decode(&mut input).unwrap().unwrap();
    assert!(input.is_empty());
    frame
}

fn frames(label_end: &str) -> Vec<Frame> {
    let frames: Vec<_> =
        captured().filter(|(label, _)| label.ends_with(label_end)).map(|(_, bytes)| decode(&bytes)).collect();
    assert!(!frames.is_empty(), "no {label_end}");
    frames
}

/// Every field that we write for the header is one that the real sender wrote, with the same value.
fn assert_rewrites<'a, H: Header<'a>>(frames: &'a [Frame]) {
    for frame in frames {
        for (name, value) in Frame::request(0, &frame.header::<H>().unwrap()).fields.iter() {
            let is_unset = frame.fields.get(name).is_none() && value == "-1";
            assert!(is_unset || frame.fields.get(name) == Some(value), "{name}={value} is not in {frame:?}");
        }
    }
}

/// Everything that we write for the body is in the real one.
fn assert_rewrites_body<B: Serialize + DeserializeOwned + PartialEq + Default + Debug>(label_end: &str) {
    fn is_part_of(ours: &serde_json::Value, real: &serde_json::Value) -> bool {
        use serde_json::Value::{Array, Object};
        match (ours, real) {
            (Object(ours), real) => ours.iter().all(|(key, value)| is_part_of(value, &real[key])),
            (Array(ours), Array(real)) => {
                ours.len() == real.len() && ours.iter().zip(real).all(|(a, b)| is_part_of(a, b))
            }
            _ => ours == real,
        }
    }
    let frame = &frames(label_end)[0];
    let body: B = frame.json().unwrap();
    assert_ne!(body, B::default());
    let ours = json::to_string(&body);
    assert!(
        is_part_of(&json::from_slice(ours.as_bytes()).unwrap(), &frame.json().unwrap()),
        "{ours} against {frame:?}"
    );
}

#[test]
fn headers_are_written_as_the_real_senders_write_them() {
    assert_rewrites::<SendRequest>(&frames("request 310"));
    assert_rewrites::<SendReply>(&frames("response 310"));
    assert_rewrites::<PullRequest>(&frames("request 11"));
    assert_rewrites::<PullReply>(&frames("response 11"));
    assert_rewrites::<SendBackRequest>(&frames("request 36"));
    assert_rewrites::<EndTransactionRequest>(&frames("request 37"));
    assert_rewrites::<CheckTransactionRequest>(&frames("request 39"));
    assert_rewrites::<PushReplyRequest>(&frames("request 326"));
    assert_rewrites::<QueryMessageRequest>(&frames("request 12"));
    assert_rewrites::<CreateTopicRequest>(&frames("request 17"));
    assert_rewrites::<ResetOffsetRequest>(&frames("request 222"));
}

#[test]
fn bodies_are_written_as_the_real_senders_write_them() {
    assert_rewrites_body::<TopicRoute>("response 105");
    assert_rewrites_body::<ClusterInfo>("response 106");
    assert_rewrites_body::<Heartbeat>("java-5.5.1 request 34");
    assert_rewrites_body::<LockQueues>("request 41");
    assert_rewrites_body::<LockedQueues>("response 41");
    assert_rewrites_body::<TopicStats>("response 202");
    assert_rewrites_body::<ConsumeStats>("response 208");
    assert_rewrites_body::<ConsumerConnections>("response 203");
    assert_rewrites_body::<ResetOffsets>("request 220");
    assert_rewrites_body::<TopicConfig>("response 351");
    assert_rewrites_body::<GroupConfig>("request 200");
}

#[test]
fn a_queue_as_a_key_is_written_bare_and_a_number_quoted() {
    let offsets = ResetOffsets { offset_table: [(MessageQueue::new("t", "b\"}", 1), QueueOffset(5))].into() };
    let text = json::to_string(&offsets);
    assert_eq!(text, r#"{"offsetTable":{{"brokerName":"b\"}","queueId":1,"topic":"t"}:5}}"#);
    assert_eq!(json::from_slice::<ResetOffsets>(text.as_bytes()).unwrap(), offsets);

    let indented: DelayOffsetTable =
        json::from_slice(b"{\n \"offsetTable\":{\n 1:4,\n 2:0\n },\"dataVersion\":null}").unwrap();
    assert!(json::to_string(&indented).ends_with(r#""offsetTable":{"1":4,"2":0}}"#));
}

#[test]
fn the_go_client_is_understood() {
    let send = &frames("go request 10")[0];
    assert_eq!(Some(send.header::<SendRequest>().unwrap().topic), send.fields.get("topic"));
    assert_eq!(send.language.name(), "GO");
    let heartbeat: Heartbeat = frames("go request 34")[0].json().unwrap();
    assert!(heartbeat.consumers[0].subscriptions.iter().any(|it| it.code_set.contains(&java_hash("TagA"))));
}

#[test]
fn real_records_and_batches_are_encoded_again_byte_for_byte() {
    let pulled = &frames("response 11")[0].body;
    let mut again = Vec::new();
    record::records(pulled).for_each(|record| record.unwrap().encode(&mut again).unwrap());
    assert!(!again.is_empty() && again == *pulled);

    let batch = &frames("request 320")[0].body;
    again.clear();
    batch::parse(batch).unwrap().iter().for_each(|item| item.encode(&mut again).unwrap());
    assert_eq!(again, *batch);
}

#[test]
fn real_signatures_verify_and_ours_are_the_same() {
    let signed: Vec<_> =
        frames("").into_iter().filter(|frame| frame.fields.get(signature::SIGNATURE).is_some()).collect();
    assert!(signed.len() >= 3);
    for real in signed {
        assert!(signature::verify(&real, "labsecret"));
        assert!(!signature::verify(&real, "labsecreT"));
        assert!(!signature::verify(&real.clone().with_body("altered"), "labsecret"));
        let mut ours = real.clone();
        signature::sign(&mut ours, "labuser", "labsecret");
        assert_eq!(ours.fields.get(signature::SIGNATURE), real.fields.get(signature::SIGNATURE));
    }
}

#[test]
fn a_frame_that_has_partly_come_is_left_alone() {
    assert!(captured().any(|(_, bytes)| bytes[4] == 1), "one has a binary header");
    for (label, bytes) in captured() {
        for size in 0..bytes.len() {
            let mut part = BytesMut::from(&bytes[..size]);
            assert_eq!((Frame::decode(&mut part), part.len()), (Ok(None), size), "{label}");
        }
    }
}
