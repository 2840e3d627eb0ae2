//! A bound on what decoding protobuf may cost.

use prost::encoding::{WireType, decode_key, decode_varint};

use crate::delivery::{DecodeError, Decoded};
use crate::limits;

const PARTS: usize = 1_000_000;

/// Two bytes on the wire can take a few hundred in memory, so a request's parts are counted before it is decoded.
pub(crate) fn check_size(bytes: &[u8]) -> Decoded {
    count_parts(bytes, limits::NESTING, &mut { PARTS })
        .ok_or_else(|| DecodeError::TooLarge(format!("the request has more than {PARTS} parts; send smaller batches")))
}

/// Takes one from `room` for everything that could be a message, and gives nothing once it runs out.
fn count_parts(mut bytes: &[u8], depth: usize, room: &mut usize) -> Option<()> {
    while let Ok((_, wire_type)) = decode_key(&mut bytes) {
        let length = match wire_type {
            WireType::Varint => decode_varint(&mut bytes).map(|_| 0),
            WireType::LengthDelimited => decode_varint(&mut bytes),
            WireType::SixtyFourBit => Ok(8),
            WireType::ThirtyTwoBit => Ok(4),
            WireType::StartGroup | WireType::EndGroup => Ok(0),
        };
        let Some((field, rest)) = length.ok().and_then(|length| bytes.split_at_checked(length as usize)) else { break };
        if wire_type == WireType::LengthDelimited && depth > 0 {
            *room = room.checked_sub(1)?;
            count_parts(field, depth - 1, room)?;
        }
        bytes = rest;
    }
    Some(())
}
