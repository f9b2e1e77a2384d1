//! The record: one message as the CommitLog stores it. Replication and pull replies carry the same
//! bytes, so a broker serves a pull without decoding anything.
//!
//! ```text
//!  0 size            20 queue offset    48 born host    72 reconsume times
//!  4 magic           28 log offset      56 store time   76 log offset of the half message
//!  8 CRC of the body 36 sysFlag         64 store host   84 i32 n, body
//! 12 queue id        40 born time                          u8 n, topic
//! 16 user flag                                             i16 n, properties
//! ```
//!
//! An IPv6 host takes 12 bytes more and shifts the rest. The CRC covers the body and nothing else.
//! The room left at the end of a segment is marked by a blank: that room's size, and another magic.

use std::net::{Ipv4Addr, SocketAddr};
use std::ops::Range;

use bytes::BufMut;

use crate::name::MAX_TOPIC_BYTES;
use crate::property::MAX_PROPERTIES_BYTES;
use crate::reader::{Reader, host_size, put_host};
use crate::sys_flag::{BORN_HOST_IPV6, STORE_HOST_IPV6};
use crate::{LogOffset, OffsetId, Properties, QueueOffset};

pub const MAGIC: u32 = 0xDAA3_20A7;
/// Apache RocketMQ's mark for a topic of over 127 bytes, whose length then takes two bytes.
pub const LONG_TOPIC_MAGIC: u32 = 0xDAA3_20AB;
pub const BLANK_MAGIC: u32 = 0xCBD4_3194;

/// The size and the magic, which is all that a blank has.
pub const PREFIX_BYTES: usize = 8;
/// A record with IPv4 hosts and no body, topic or properties.
pub const MIN_RECORD_BYTES: usize = 91;

/// A record that borrows its body, topic and properties, from stored bytes or from a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Record<'a> {
    pub topic: &'a str,
    pub queue_id: u32,
    pub queue_offset: QueueOffset,
    pub log_offset: LogOffset,
    /// The application's own; RocketMQ never reads it.
    pub flag: i32,
    pub sys_flag: i32,
    pub born_ms: i64,
    pub born_host: SocketAddr,
    pub store_ms: i64,
    pub store_host: SocketAddr,
    pub reconsume_times: i32,
    /// In a committed message, where its half message is; otherwise 0.
    pub half_offset: LogOffset,
    pub body: &'a [u8],
    pub properties: Properties<'a>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum RecordError {
    #[error("the record is cut short: it needs {needed} bytes")]
    Incomplete { needed: usize },
    /// Not damage: the next record is `size` bytes on, at the start of the next segment.
    #[error("a blank of {size} bytes ends the segment")]
    Blank { size: usize },
    #[error("no record starts here (magic {0:#010X})")]
    BadMagic(u32),
    #[error("the record's fields do not fit together")]
    Malformed,
    #[error("the body's CRC is {computed:#010X}, but the record says {stored:#010X}")]
    BadCrc { stored: u32, computed: u32 },
    #[error("the topic, the properties (at most {MAX_PROPERTIES_BYTES} bytes) or the body is too long")]
    TooLong,
}

/// CRC-32 without its top bit, because Java has no unsigned integers.
pub fn crc(bytes: &[u8]) -> u32 {
    crc32fast::hash(bytes) & 0x7FFF_FFFF
}

/// The mark that gives up the last `size` bytes of a segment.
pub fn blank(size: u32) -> [u8; PREFIX_BYTES] {
    (u64::from(size) << 32 | u64::from(BLANK_MAGIC)).to_be_bytes()
}

/// The size of the record that starts at `bytes`, of which [`PREFIX_BYTES`] are enough.
pub fn size_at(bytes: &[u8]) -> Result<usize, RecordError> {
    let mut reader = Reader(bytes);
    let (size, magic) =
        reader.u32().zip(reader.u32()).ok_or(RecordError::Incomplete { needed: PREFIX_BYTES })?;
    let size = size as usize;
    match magic {
        MAGIC | LONG_TOPIC_MAGIC if (MIN_RECORD_BYTES..=i32::MAX as usize).contains(&size) => Ok(size),
        BLANK_MAGIC if size >= PREFIX_BYTES => Err(RecordError::Blank { size }),
        MAGIC | LONG_TOPIC_MAGIC | BLANK_MAGIC => Err(RecordError::Malformed),
        _ => Err(RecordError::BadMagic(magic)),
    }
}

/// The records that lie back to back in a pull reply, each checked. An error is the last item.
pub fn records(mut bytes: &[u8]) -> impl Iterator<Item = Result<Record<'_>, RecordError>> {
    std::iter::from_fn(move || {
        let parsed = (!bytes.is_empty()).then(|| Record::parse(bytes))?;
        bytes = parsed.map_or(&[], |record| &bytes[record.size()..]);
        Some(parsed)
    })
}

impl<'a> Record<'a> {
    /// Reads the record at the start of `bytes` and checks its CRC. It took [`Self::size`] bytes.
    pub fn parse(bytes: &'a [u8]) -> Result<Self, RecordError> {
        let (record, stored) = Self::parse_unchecked(bytes)?;
        let computed = crc(record.body);
        if stored == computed { Ok(record) } else { Err(RecordError::BadCrc { stored, computed }) }
    }

    /// The same without looking at the body; also gives the CRC that is stored.
    pub fn parse_unchecked(bytes: &'a [u8]) -> Result<(Self, u32), RecordError> {
        let size = size_at(bytes)?;
        let bytes = bytes.get(..size).ok_or(RecordError::Incomplete { needed: size })?;
        Self::read(Reader(bytes)).filter(|(record, _)| record.size() == size).ok_or(RecordError::Malformed)
    }

    fn read(mut reader: Reader<'a>) -> Option<(Self, u32)> {
        let (_size, magic, crc) = (reader.u32()?, reader.u32()?, reader.u32()?);
        let (queue_id, flag) = (reader.u32()?, reader.i32()?);
        let (queue_offset, log_offset) = (QueueOffset(reader.offset()?), LogOffset(reader.offset()?));
        let sys_flag = reader.i32()?;
        let (born_ms, born_host) = (reader.i64()?, reader.host(sys_flag & BORN_HOST_IPV6 != 0)?);
        let (store_ms, store_host) = (reader.i64()?, reader.host(sys_flag & STORE_HOST_IPV6 != 0)?);
        let (reconsume_times, half_offset) = (reader.i32()?, LogOffset(reader.offset()?));
        let body_size = reader.u32()?;
        let body = reader.bytes(body_size as usize)?;
        let topic_size = if magic == MAGIC { reader.u8()?.into() } else { reader.u16()? };
        let topic = reader.text(topic_size.into())?;
        let properties_size = reader.u16()?;
        let properties = Properties(reader.text(properties_size.into())?);
        let record = Self {
            topic,
            queue_id,
            queue_offset,
            log_offset,
            flag,
            sys_flag,
            born_ms,
            born_host,
            store_ms,
            store_host,
            reconsume_times,
            half_offset,
            body,
            properties,
        };
        reader.is_empty().then_some((record, crc))
    }

    /// Appends the record to `out`, or nothing if a part is too long for its length field.
    pub fn encode(&self, out: &mut impl BufMut) -> Result<(), RecordError> {
        let size = i32::try_from(self.size()).map_err(|_| RecordError::TooLong)?;
        if self.topic.len() > i16::MAX as usize || self.properties.0.len() > MAX_PROPERTIES_BYTES {
            return Err(RecordError::TooLong);
        }
        let bit_if_ipv6 = |host: SocketAddr, bit| if host.is_ipv6() { bit } else { 0 };
        let host_bits =
            bit_if_ipv6(self.born_host, BORN_HOST_IPV6) | bit_if_ipv6(self.store_host, STORE_HOST_IPV6);

        out.put_i32(size);
        out.put_u32(if self.has_long_topic() { LONG_TOPIC_MAGIC } else { MAGIC });
        out.put_u32(crc(self.body));
        out.put_u32(self.queue_id);
        out.put_i32(self.flag);
        out.put_u64(self.queue_offset.0);
        out.put_u64(self.log_offset.0);
        out.put_i32(self.sys_flag & !(BORN_HOST_IPV6 | STORE_HOST_IPV6) | host_bits);
        out.put_i64(self.born_ms);
        put_host(out, self.born_host);
        out.put_i64(self.store_ms);
        put_host(out, self.store_host);
        out.put_i32(self.reconsume_times);
        out.put_u64(self.half_offset.0);
        out.put_u32(self.body.len() as u32);
        out.put_slice(self.body);
        out.put_uint(self.topic.len() as u64, self.topic_length_size());
        out.put_slice(self.topic.as_bytes());
        out.put_u16(self.properties.0.len() as u16);
        out.put_slice(self.properties.0.as_bytes());
        Ok(())
    }

    /// How many bytes the record takes.
    pub fn size(&self) -> usize {
        self.field_sizes().iter().map(|(_, size)| size).sum()
    }

    pub fn offset_id(&self) -> OffsetId {
        OffsetId { store_host: self.store_host, log_offset: self.log_offset }
    }

    /// Each field, under RocketMQ's name for it, with its place in the record's bytes.
    pub fn layout(&self) -> impl Iterator<Item = (&'static str, Range<usize>)> + use<> {
        self.field_sizes().into_iter().scan(0, |end, (name, size)| {
            *end += size;
            Some((name, *end - size..*end))
        })
    }

    #[inline]
    fn field_sizes(&self) -> [(&'static str, usize); 20] {
        [
            ("totalSize", 4),
            ("magicCode", 4),
            ("bodyCRC", 4),
            ("queueId", 4),
            ("flag", 4),
            ("queueOffset", 8),
            ("physicalOffset", 8),
            ("sysFlag", 4),
            ("bornTimestamp", 8),
            ("bornHost", host_size(self.born_host)),
            ("storeTimestamp", 8),
            ("storeHost", host_size(self.store_host)),
            ("reconsumeTimes", 4),
            ("preparedTransactionOffset", 8),
            ("bodyLength", 4),
            ("body", self.body.len()),
            ("topicLength", self.topic_length_size()),
            ("topic", self.topic.len()),
            ("propertiesLength", 2),
            ("properties", self.properties.0.len()),
        ]
    }

    fn has_long_topic(&self) -> bool {
        self.topic.len() > MAX_TOPIC_BYTES
    }

    fn topic_length_size(&self) -> usize {
        if self.has_long_topic() { 2 } else { 1 }
    }
}

impl Default for Record<'_> {
    fn default() -> Self {
        let nowhere = SocketAddr::from((Ipv4Addr::UNSPECIFIED, 0));
        Self {
            topic: "",
            queue_id: 0,
            queue_offset: QueueOffset(0),
            log_offset: LogOffset(0),
            flag: 0,
            sys_flag: 0,
            born_ms: 0,
            born_host: nowhere,
            store_ms: 0,
            store_host: nowhere,
            reconsume_times: 0,
            half_offset: LogOffset(0),
            body: &[],
            properties: Properties(""),
        }
    }
}
