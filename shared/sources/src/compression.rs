//! Compressed bodies, unpacked within a limit.

use std::borrow::Cow;
use std::fmt::Display;
use std::io::Read;

use crate::delivery::{DecodeError, Decoded, Inbound};
use crate::limits;

const SNAPPY_FRAMES: &[u8] = b"\xff\x06\0\0sNaPpY";

/// A request's body, decompressed.
pub(crate) fn unpack_body<'a>(inbound: &Inbound<'a>) -> Decoded<Cow<'a, [u8]>> {
    // A snappy block is the one format that its first bytes do not give away.
    if inbound.header("content-encoding") == Some("snappy") && !inbound.body.starts_with(SNAPPY_FRAMES) {
        return snappy_block(inbound.body).map(Cow::Owned);
    }
    unpack(inbound.body, &mut { limits::UNPACKED_BYTES })
}

/// `bytes`, decompressed if they start as a known format does. `room` is what the delivery may still unpack to.
pub(crate) fn unpack<'a>(bytes: &'a [u8], room: &mut usize) -> Decoded<Cow<'a, [u8]>> {
    let reader: Box<dyn Read> = match bytes {
        [0x1f, 0x8b, ..] => Box::new(flate2::read::MultiGzDecoder::new(bytes)),
        [0x78, 0x01 | 0x5e | 0x9c | 0xda, ..] => Box::new(flate2::read::ZlibDecoder::new(bytes)),
        [0x28, 0xb5, 0x2f, 0xfd, ..] => Box::new(zstd::Decoder::with_buffer(bytes).map_err(damaged)?),
        _ if bytes.starts_with(SNAPPY_FRAMES) => Box::new(snap::read::FrameDecoder::new(bytes)),
        _ => return Ok(bytes.into()),
    };
    let mut unpacked = Vec::new();
    reader.take(*room as u64 + 1).read_to_end(&mut unpacked).map_err(damaged)?;
    *room = room.checked_sub(unpacked.len()).ok_or_else(too_large)?;
    Ok(unpacked.into())
}

pub(crate) fn snappy_block(bytes: &[u8]) -> Decoded<Vec<u8>> {
    if snap::raw::decompress_len(bytes).map_err(damaged)? > limits::UNPACKED_BYTES {
        return Err(too_large());
    }
    snap::raw::Decoder::new().decompress_vec(bytes).map_err(damaged)
}

fn damaged(error: impl Display) -> DecodeError {
    DecodeError::Malformed(format!("the compressed body is damaged: {error}"))
}

fn too_large() -> DecodeError {
    let limit = limits::UNPACKED_BYTES >> 20;
    DecodeError::TooLarge(format!("the body unpacks to more than {limit} MB; send smaller batches"))
}
