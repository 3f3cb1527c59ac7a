//! Tells a static executable from one that needs a loader.

use anyhow::{Context, Result};
use object::LittleEndian;
use object::elf::{FileHeader64, PT_INTERP};
use object::read::elf::{FileHeader, ProgramHeader};

pub fn is_static(elf: &[u8]) -> Result<bool> {
    let header = FileHeader64::<LittleEndian>::parse(elf).context("not a 64-bit ELF executable")?;
    let endian = header.endian()?;
    let segments = header.program_headers(endian, elf).context("truncated ELF executable")?;
    Ok(segments.iter().all(|segment| segment.p_type(endian) != PT_INTERP))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with_segments(kinds: &[u8]) -> Vec<u8> {
        // 64-bit, little-endian, version 1.
        let mut elf = b"\x7fELF\x02\x01\x01".to_vec();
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
