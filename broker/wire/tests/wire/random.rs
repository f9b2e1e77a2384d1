use std::net::{IpAddr, SocketAddr};

use bytes::BytesMut;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed};
use wire::protocol::{ConsumeStats, Heartbeat, PullRequest, SendRequest};
use wire::*;

use crate::captured::{captured, decode};

fn host() -> impl Strategy<Value = SocketAddr> {
    (any::<IpAddr>(), any::<u16>()).prop_map(SocketAddr::from)
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(9876), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_frame_survives_encoding(
        (code, flag, opaque) in any::<(i32, i32, i32)>(),
        remark in "(?s).{0,9}",
        fields in prop::collection::vec(("(?s).{0,3}", "(?s).{0,9}"), 0..20),
        body in any::<Vec<u8>>(),
    ) {
        let mut frame = Frame { flag, opaque, ..Frame::request(code, &()).with_remark(remark).with_body(body) };
        for (name, value) in &fields {
            frame.fields.set(name, value);
            prop_assert_eq!(frame.fields.get(name), Some(value.as_str()));
        }
        let mut bytes = b"earlier".to_vec();
        frame.encode(&mut bytes);
        prop_assert_eq!(decode(&bytes[7..]), frame);
    }

    #[test]
    fn a_record_survives_encoding_and_shows_any_cut_or_changed_body(
        (born_host, store_host) in (host(), host()),
        topic in "[a-z]{1,200}",
        properties in "(?s).{0,20}",
        body in prop::collection::vec(any::<u8>(), 1..50),
        at in any::<Index>(),
    ) {
        let sys_flag = i32::from(born_host.is_ipv6()) << 4 | i32::from(store_host.is_ipv6()) << 5;
        let (properties, log_offset) = (Properties(&properties), LogOffset(at.index(1 << 30) as u64));
        let record = Record { topic: &topic, born_host, store_host, sys_flag, log_offset, body: &body, properties, ..Record::default() };
        let mut bytes = Vec::new();
        record.encode(&mut bytes).unwrap();
        prop_assert_eq!(Record::parse(&bytes), Ok(record));
        prop_assert_eq!(record.offset_id().to_string().parse(), Ok(record.offset_id()));

        let cut = Record::parse(&bytes[..at.index(bytes.len())]);
        prop_assert!(matches!(cut, Err(RecordError::Incomplete { .. })), "{cut:?}");
        let (_, body_place) = record.layout().find(|(name, _)| *name == "body").unwrap();
        bytes[body_place.start + at.index(body.len())] ^= 1;
        let changed = Record::parse(&bytes);
        prop_assert!(matches!(changed, Err(RecordError::BadCrc { .. })), "{changed:?}");
    }

    #[test]
    fn properties_behave_as_a_map(changes in prop::collection::vec(("a|ab|b", "a|ab|订单|"), 0..10)) {
        let (mut properties, mut map) = (Properties("b\u{1}old").to_buf(), std::collections::BTreeMap::from([("b", "old")]));
        for (key, value) in &changes {
            properties.set(key, value);
            map.insert(key, value);
        }
        map.retain(|_, value| !value.is_empty());
        prop_assert_eq!(properties.view().iter().count(), map.len());
        for key in ["a", "ab", "b"] {
            prop_assert_eq!(properties.get(key), map.get(key).copied());
        }
    }

    #[test]
    fn damage_to_a_real_frame_never_panics(damage in prop::collection::vec((any::<Index>(), any::<u8>()), 1..4)) {
        for (_, mut bytes) in captured() {
            for (at, byte) in &damage {
                *at.get_mut(&mut bytes) = *byte;
            }
            let Ok(Some(frame)) = Frame::decode(&mut BytesMut::from(&bytes[..])) else { continue };
            let _ = (frame.header::<SendRequest>(), frame.header::<PullRequest>());
            let _ = (frame.json::<Heartbeat>(), frame.json::<ConsumeStats>(), batch::parse(&frame.body));
            prop_assert!(record::records(&frame.body).count() <= frame.body.len());
        }
    }
}
