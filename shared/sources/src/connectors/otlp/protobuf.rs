use opentelemetry_proto::tonic::logs::v1::LogsData;
use opentelemetry_proto::tonic::metrics::v1::MetricsData;
use opentelemetry_proto::tonic::trace::v1::TracesData;
use prost::Message;
use serde::Serialize;

use crate::delivery::{DecodeError, Decoded, Signal};

pub(super) fn to_json(bytes: &[u8], signal: Option<Signal>) -> Decoded<String> {
    crate::protobuf::check_size(bytes)?;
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
