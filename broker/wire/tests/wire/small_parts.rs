use bytes::BytesMut;
use wire::protocol::{QueueRequest, SendRequest};
use wire::*;

#[test]
fn a_wrong_protocol_or_a_huge_frame_is_refused_by_its_first_four_bytes() {
    let decode = |bytes: &[u8]| Frame::decode(&mut BytesMut::from(bytes));
    assert_eq!(decode(&[0x16, 0x03, 0x01, 0x02]), Err(FrameError::Tls));
    assert_eq!(decode(b"PRI * HTTP/2.0"), Err(FrameError::Http2));
    assert_eq!(decode(&[0x00, 0xFF, 0xFF, 0xFC]), Ok(None));
    assert_eq!(decode(&[0x00, 0xFF, 0xFF, 0xFD]), Err(FrameError::TooLarge(MAX_FRAME_BYTES as u64 + 1)));
    for malformed in
        [&b"\0\0\0\0"[..], b"\0\0\0\x04\0\0\0\x09", b"\0\0\0\x06\0\0\0\x02{}", b"\0\0\0\x04\x07\0\0\0"]
    {
        assert!(matches!(decode(malformed), Err(FrameError::Malformed(_))));
    }
}

#[test]
fn minus_one_means_no_queue_only_where_that_is_allowed() {
    let send = Frame::request(request_code::SEND_MESSAGE_V2, &SendRequest::default());
    assert_eq!(send.fields.get("e"), Some("-1"));
    assert_eq!(send.header::<SendRequest>().unwrap().queue_id, None);

    let mut query = Frame::request(request_code::GET_MAX_OFFSET, &QueueRequest::default());
    query.fields.set("queueId", -1);
    assert_eq!(query.header::<QueueRequest>(), Err(FieldError("queueId")));
}

#[test]
fn hashes_and_ids_are_javas() {
    assert_eq!((java_hash("TagA"), java_hash("订单😀")), (2598919, 1087182998));
    let id = OffsetId { store_host: ([127, 0, 0, 1], 10911).into(), log_offset: LogOffset(492) };
    assert_eq!(id.to_string(), "7F00000100002A9F00000000000001EC");
    assert_eq!("7f00000100002a9f00000000000001ec".parse(), Ok(id));
    assert_eq!("7F00".parse::<OffsetId>(), Err(BadOffsetId));
}

#[test]
fn colliding_tags_pass_the_broker_and_not_the_client() {
    let expression = TagExpression::parse(" Aa || C ");
    assert!(expression.matches_code(tag_code(Some("BB"))) && !expression.matches_tag(Some("BB")));
    assert!(expression.matches_tag(Some("C")) && !expression.matches_code(tag_code(None)));
    assert!(TagExpression::parse("*").matches_tag(None) && TagExpression::parse("").matches_code(7));
}

#[test]
fn a_value_cannot_smuggle_in_another_property() {
    let properties = PropertiesBuf::from_iter([("note", "x\u{2}DELAY\u{1}3")]);
    assert_eq!(properties.get(property::DELAY), None);
}

#[test]
fn delay_levels_are_whole_numbers_with_a_unit() {
    let levels = DelayLevels::default();
    assert_eq!((levels.max_level(), levels.delay_ms(3), levels.delay_ms(99)), (18, 10_000, 7_200_000));
    assert_eq!("0s  90s 1d".parse::<DelayLevels>().unwrap().to_string(), "0s 90s 1d");
    for bad in ["", "500ms", "1.5s", "-1s", "5"] {
        assert_eq!(bad.parse::<DelayLevels>(), Err(BadDelayLevels));
    }
}

#[test]
fn a_name_cannot_leave_a_folder() {
    for bad in ["", "..", "a/b", "a\\b", "订单", &"x".repeat(128)] {
        assert!(name::check_topic(bad).is_err(), "{bad}");
    }
    let longest = "g".repeat(name::MAX_GROUP_BYTES);
    assert_eq!(name::check_group(&longest).and(name::check_topic(&name::retry_topic(&longest))), Ok(()));
}

#[test]
fn a_blank_says_how_far_to_skip() {
    assert_eq!(Record::parse(&record::blank(45)), Err(RecordError::Blank { size: 45 }));
    assert_eq!(Record::parse(&[0; 100]), Err(RecordError::BadMagic(0)));
}
