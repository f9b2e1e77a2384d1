//! A cursor over untrusted bytes: every read is `None` past the end. All integers are big-endian.

use std::net::{IpAddr, SocketAddr};

use bytes::BufMut;

pub(crate) struct Reader<'a>(pub &'a [u8]);

impl<'a> Reader<'a> {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn bytes(&mut self, count: usize) -> Option<&'a [u8]> {
        self.0.split_off(..count)
    }

    pub fn text(&mut self, count: usize) -> Option<&'a str> {
        str::from_utf8(self.bytes(count)?).ok()
    }

    fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        self.bytes(N)?.try_into().ok()
    }

    pub fn u8(&mut self) -> Option<u8> {
        self.array().map(u8::from_be_bytes)
    }

    pub fn u16(&mut self) -> Option<u16> {
        self.array().map(u16::from_be_bytes)
    }

    pub fn u32(&mut self) -> Option<u32> {
        self.array().map(u32::from_be_bytes)
    }

    pub fn i32(&mut self) -> Option<i32> {
        self.array().map(i32::from_be_bytes)
    }

    pub fn i64(&mut self) -> Option<i64> {
        self.array().map(i64::from_be_bytes)
    }

    /// A Java `long` that may not be negative, so that adding a size to it cannot overflow.
    pub fn offset(&mut self) -> Option<u64> {
        self.i64()?.try_into().ok()
    }

    pub fn host(&mut self, is_ipv6: bool) -> Option<SocketAddr> {
        let ip = if is_ipv6 { IpAddr::from(self.array::<16>()?) } else { IpAddr::from(self.array::<4>()?) };
        Some(SocketAddr::new(ip, self.u32()?.try_into().ok()?))
    }
}

/// A host is its address, 4 or 16 bytes, and then its port in 4 bytes.
pub(crate) fn put_host(out: &mut impl BufMut, host: SocketAddr) {
    match host.ip() {
        IpAddr::V4(ip) => out.put_slice(&ip.octets()),
        IpAddr::V6(ip) => out.put_slice(&ip.octets()),
    }
    out.put_u32(host.port().into());
}

pub(crate) fn host_size(host: SocketAddr) -> usize {
    if host.is_ipv6() { 20 } else { 8 }
}
