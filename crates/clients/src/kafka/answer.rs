//! A buffer that keeps the decoder from believing absurd lengths.
//!
//! `kafka-protocol` reserves room for an array as soon as it has read its length, so five corrupt
//! bytes could abort the process. In the flexible encoding, the only one we negotiate, every length
//! is a varint, and varints and booleans are all that the decoder reads with `try_get_u8`.

use std::ops::Range;

use bytes::{Buf, Bytes, TryGetError};
use kafka_protocol::protocol::buf::ByteBuf;

/// Far beyond any real list of topics or partitions, and any string in the answers we ask for.
const LONGEST_LIST: u64 = 1 << 20;

pub(super) struct Answer {
    bytes: Bytes,
    varint: u64,
    shift: u32,
}

impl Answer {
    pub(super) fn new(bytes: Bytes) -> Self {
        Self { bytes, varint: 0, shift: 0 }
    }
}

impl Buf for Answer {
    fn remaining(&self) -> usize {
        self.bytes.remaining()
    }

    fn chunk(&self) -> &[u8] {
        self.bytes.chunk()
    }

    fn advance(&mut self, count: usize) {
        self.bytes.advance(count);
    }

    fn try_get_u8(&mut self) -> Result<u8, TryGetError> {
        let byte = self.bytes.try_get_u8()?;
        self.varint |= u64::from(byte & 0x7f) << self.shift;
        let available = self.remaining();
        // One byte may be a tag or a boolean, and is too small to do harm.
        let plausible = (available as u64 + 1).clamp(0x7f, LONGEST_LIST);
        if self.varint > plausible || self.shift > 21 {
            return Err(TryGetError { requested: self.varint as usize, available });
        }
        if byte < 0x80 {
            (self.varint, self.shift) = (0, 0);
        } else {
            self.shift += 7;
        }
        Ok(byte)
    }
}

impl ByteBuf for Answer {
    fn peek_bytes(&mut self, range: Range<usize>) -> Bytes {
        self.bytes.peek_bytes(range)
    }

    fn get_bytes(&mut self, size: usize) -> Bytes {
        self.bytes.get_bytes(size)
    }
}
