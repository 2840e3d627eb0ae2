"""Sends a log line, a metric and a failed call with OpenTelemetry's SDK, configured by the environment alone."""

from opentelemetry._logs import SeverityNumber
from opentelemetry.exporter.otlp.proto.http._log_exporter import OTLPLogExporter
from opentelemetry.exporter.otlp.proto.http.metric_exporter import OTLPMetricExporter
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk._logs import LoggerProvider
from opentelemetry.sdk._logs.export import BatchLogRecordProcessor
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import PeriodicExportingMetricReader
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.trace import SpanKind


def main() -> None:
    logs = LoggerProvider()
    logs.add_log_record_processor(BatchLogRecordProcessor(OTLPLogExporter()))
    logs.get_logger("shop").emit(body="card declined", severity_number=SeverityNumber.ERROR)
    logs.shutdown()

    metrics = MeterProvider([PeriodicExportingMetricReader(OTLPMetricExporter())])
    meter = metrics.get_meter("shop")
    meter.create_counter("orders").add(3)
    latency = meter.create_histogram("latency", unit="ms")
    latency.record(100)
    latency.record(300)
    metrics.shutdown()

    traces = TracerProvider()
    traces.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    try:
        with traces.get_tracer("shop").start_as_current_span("charge", kind=SpanKind.CLIENT) as span:
            span.set_attribute("server.address", "payments")
            raise TimeoutError("no answer")
    except TimeoutError:
        pass
    traces.shutdown()


if __name__ == "__main__":
    main()
