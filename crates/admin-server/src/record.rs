//! A record as JSON, whatever its bytes.

use std::panic::{AssertUnwindSafe, catch_unwind};

use base64::prelude::{BASE64_STANDARD, Engine};
use rdkafka::message::{BorrowedMessage, Headers, Message};
use serde::Serialize;
use utoipa::ToSchema;

/// Shared by the key, the value and the headers, in that order.
const LARGEST_RECORD: usize = 256 << 10;
const MOST_HEADERS: usize = 256;
const LONGEST_HEADER_KEY: usize = 256;
/// About what the JSON around a field takes, so that empty fields count too.
const FIELD_OVERHEAD: usize = 64;

#[derive(Serialize, ToSchema)]
pub struct Record {
    pub offset: i64,
    /// Milliseconds since the epoch.
    timestamp: Option<i64>,
    key: Option<Content>,
    value: Option<Content>,
    /// The first 256, without any whose key is not UTF-8.
    headers: Vec<Header>,
    /// Only with `isolation=uncommitted`, on a record that a `read_committed` consumer does not get.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub uncommitted: Option<Uncommitted>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Uncommitted {
    /// Its transaction was aborted.
    Aborted,
    /// It is part of an open transaction, or comes after the start of one.
    Pending,
}

#[derive(Serialize, ToSchema)]
struct Header {
    key: String,
    value: Option<Content>,
}

#[derive(Debug, PartialEq, Serialize, ToSchema)]
struct Content {
    encoding: Encoding,
    data: String,
    /// In bytes, before any were cut off.
    size: usize,
    truncated: bool,
}

#[derive(Debug, PartialEq, Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
enum Encoding {
    Utf8,
    Base64,
}

impl Record {
    pub fn new(message: &BorrowedMessage) -> Self {
        let mut room = LARGEST_RECORD;
        let mut content = |bytes: Option<&[u8]>| bytes.map(|bytes| Content::new(bytes, &mut room));
        let (key, value) = (content(message.key()), content(message.payload()));
        let headers = message.headers().into_iter().flat_map(|headers| {
            // rdkafka panics on a key that is not UTF-8, and any producer can write one.
            (0..headers.count().min(MOST_HEADERS))
                .filter_map(move |index| catch_unwind(AssertUnwindSafe(|| headers.try_get(index))).ok().flatten())
        });
        let headers = headers.map(|header| Header {
            key: header.key.chars().take(LONGEST_HEADER_KEY).collect(),
            value: content(header.value),
        });
        Self {
            offset: message.offset(),
            timestamp: message.timestamp().to_millis(),
            key,
            value,
            headers: headers.collect(),
            uncommitted: None,
        }
    }

    /// Roughly its length as JSON.
    pub fn weight(&self) -> usize {
        let weight = |content: &Option<Content>| FIELD_OVERHEAD + content.as_ref().map_or(0, |it| it.data.len());
        let headers = self.headers.iter().map(|header| header.key.len() + weight(&header.value));
        weight(&self.key) + weight(&self.value) + headers.sum::<usize>()
    }
}

impl Content {
    fn new(bytes: &[u8], room: &mut usize) -> Self {
        let is_text = |text: &&str| text.chars().all(|c| !c.is_control() || c.is_ascii_whitespace());
        let (encoding, data, kept) = match str::from_utf8(bytes).ok().filter(is_text) {
            Some(text) => {
                let kept = text.floor_char_boundary(*room);
                (Encoding::Utf8, text[..kept].to_owned(), kept)
            }
            None => {
                let kept = bytes.len().min(*room);
                (Encoding::Base64, BASE64_STANDARD.encode(&bytes[..kept]), kept)
            }
        };
        *room -= kept;
        Self { encoding, data, size: bytes.len(), truncated: kept < bytes.len() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_stays_text_and_all_else_is_base64() {
        assert_eq!(Content::new("é\n".as_bytes(), &mut 9).data, "é\n");
        assert_eq!(Content::new(&[0xff, 0], &mut 9).data, "/wA=");
        assert_eq!(Content::new(&[0], &mut 9).encoding, Encoding::Base64);
    }

    #[test]
    fn text_is_cut_between_characters() {
        let mut room = 3;
        let expected = Content { encoding: Encoding::Utf8, data: "é".into(), size: 4, truncated: true };
        assert_eq!(Content::new("éé".as_bytes(), &mut room), expected);
        assert_eq!(room, 1);
    }
}
