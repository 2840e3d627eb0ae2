use opentelemetry_proto::tonic::logs::v1::LogsData;
use opentelemetry_proto::tonic::metrics::v1::MetricsData;
use opentelemetry_proto::tonic::trace::v1::TracesData;
use prost::Message;
use prost::encoding::{WireType, decode_key, decode_varint};
use serde::Serialize;

use crate::delivery::{DecodeError, Decoded, Signal};
use crate::limits;

/// Two bytes on the wire can take a few hundred in memory, so a request's parts are counted before it is decoded.
const PARTS: usize = 1_000_000;

pub(super) fn to_json(bytes: &[u8], signal: Option<Signal>) -> Decoded<String> {
    if count_parts(bytes, limits::NESTING, &mut { PARTS }).is_none() {
        return Err(DecodeError::TooLarge(format!("the request has more than {PARTS} parts; send smaller batches")));
    }
    let json = match signal {
        Some(Signal::Logs) => convert::<LogsData>(bytes),
        Some(Signal::Metrics) => convert::<MetricsData>(bytes),
        Some(Signal::Traces) => convert::<TracesData>(bytes),
        // In this order no signal passes for an earlier one, as the fields that each always has differ in type.
        None => convert::<LogsData>(bytes)
            .or_else(|_| convert::<MetricsData>(bytes))
            .or_else(|_| convert::<TracesData>(bytes)),
    };
    json.map_err(|error| DecodeError::Malformed(format!("the body is not OTLP protobuf: {error}")))
}

fn convert<T: Message + Default + Serialize>(bytes: &[u8]) -> Result<String, Box<dyn std::error::Error>> {
    Ok(serde_json::to_string(&T::decode(bytes)?)?)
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
