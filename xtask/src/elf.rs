//! Tells a static executable from one that needs a loader.

use anyhow::{Context, Result, ensure};

const MAGIC_64_BIT_LITTLE_ENDIAN: &[u8] = b"\x7fELF\x02\x01";
const PT_INTERP: u32 = 3;

pub fn is_static(elf: &[u8]) -> Result<bool> {
    ensure!(elf.starts_with(MAGIC_64_BIT_LITTLE_ENDIAN), "not a 64-bit ELF executable");
    let table = usize::try_from(u64::from_le_bytes(field(elf, 0x20)?))?;
    let entry_size = usize::from(u16::from_le_bytes(field(elf, 0x36)?));
    let entries = usize::from(u16::from_le_bytes(field(elf, 0x38)?));
    for index in 0..entries {
        if u32::from_le_bytes(field(elf, table + index * entry_size)?) == PT_INTERP {
            return Ok(false);
        }
    }
    Ok(true)
}

fn field<const N: usize>(elf: &[u8], offset: usize) -> Result<[u8; N]> {
    let bytes = elf.get(offset..).and_then(|rest| rest.first_chunk());
    bytes.copied().context("truncated ELF executable")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with_segments(kinds: &[u8]) -> Vec<u8> {
        let mut elf = MAGIC_64_BIT_LITTLE_ENDIAN.to_vec();
        elf.resize(64 + 56 * kinds.len(), 0);
        (elf[0x20], elf[0x36], elf[0x38]) = (64, 56, kinds.len() as u8);
        for (index, kind) in kinds.iter().enumerate() {
            elf[64 + 56 * index] = *kind;
        }
        elf
    }

    #[test]
    fn only_an_interpreter_makes_a_binary_dynamic() {
        assert!(is_static(&with_segments(&[1, 2])).unwrap());
        assert!(!is_static(&with_segments(&[6, 3, 1])).unwrap());
        assert!(is_static(b"#!/bin/sh").is_err());
    }
}
