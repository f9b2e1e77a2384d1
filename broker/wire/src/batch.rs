//! The body of a batch send. Each item becomes an ordinary record; what the items share, such as
//! the topic and the queue, is in the request's header.
//!
//! ```text
//! i32 size | i32 0 | i32 0 | i32 flag | i32 n, body | i16 n, properties
//! ```

use bytes::BufMut;

use crate::property::MAX_PROPERTIES_BYTES;
use crate::reader::Reader;
use crate::{Properties, RecordError};

const FIXED_BYTES: usize = 22;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BatchItem<'a> {
    pub flag: i32,
    pub body: &'a [u8],
    pub properties: Properties<'a>,
}

/// Every item of a batch, or an error if any is malformed or there is none.
pub fn parse(body: &[u8]) -> Result<Vec<BatchItem<'_>>, RecordError> {
    let mut reader = Reader(body);
    let mut items = Vec::new();
    while items.is_empty() || !reader.is_empty() {
        items.push(BatchItem::read(&mut reader).ok_or(RecordError::Malformed)?);
    }
    Ok(items)
}

impl<'a> BatchItem<'a> {
    fn read(reader: &mut Reader<'a>) -> Option<Self> {
        let (size, _magic, _crc, flag) = (reader.u32()?, reader.u32()?, reader.u32()?, reader.i32()?);
        let body_size = reader.u32()?;
        let body = reader.bytes(body_size as usize)?;
        let properties_size = reader.u16()?;
        let item = Self { flag, body, properties: Properties(reader.text(properties_size.into())?) };
        (item.size() == size as usize).then_some(item)
    }

    pub fn encode(&self, out: &mut impl BufMut) -> Result<(), RecordError> {
        let size = i32::try_from(self.size()).map_err(|_| RecordError::TooLong)?;
        if self.properties.0.len() > MAX_PROPERTIES_BYTES {
            return Err(RecordError::TooLong);
        }
        out.put_i32(size);
        out.put_u64(0);
        out.put_i32(self.flag);
        out.put_u32(self.body.len() as u32);
        out.put_slice(self.body);
        out.put_u16(self.properties.0.len() as u16);
        out.put_slice(self.properties.0.as_bytes());
        Ok(())
    }

    fn size(&self) -> usize {
        FIXED_BYTES + self.body.len() + self.properties.0.len()
    }
}
