"""Measures each function's zip size, memory, and time from process start to first response. Run `make bench-aws`.

This script is the Lambda runtime API, and the emulator is AWS, so the time includes every request that a cold function
makes before it answers. The Python Tares' time is from process start to its first answer on /health.
"""

import http.server
import json
import os
import queue
import re
import statistics
import subprocess
import sys
import tempfile
import threading
import time
import urllib.request
import zipfile
from pathlib import Path
from typing import Any

import boto3
import emulator

ROUNDS = 9
STACK = "bench"
CATALOG = """
sources: [{name: logs, connector: webhook}]
mcp_servers: [{name: ops, url: "http://127.0.0.1:%d/mcp"}]
"""


def http_event(path: str, key: str, body: dict[str, Any]) -> dict[str, Any]:
    request = {"method": "POST", "path": path, "protocol": "HTTP/1.1", "sourceIp": "127.0.0.1"}
    return {
        "version": "2.0",
        "rawPath": path,
        "headers": {"authorization": f"Bearer {key}", "content-type": "application/json"},
        "requestContext": {"http": request, "stage": "$default", "timeEpoch": 0},
        "body": json.dumps(body),
    }


def first_events(key: str) -> dict[str, dict[str, Any]]:
    return {
        "ingest": http_event("/ingest/logs", key, {"service": "shop", "message": "started"}),
        "settings-api": http_event("/stats", key, {"by": "service"}),
        "mcp-test": http_event("/api/mcp-servers/ops/test", key, {}),
        "agent-run": {"Records": [{"messageId": "1", "body": "run/none"}]},
        "scheduler": {},
    }


def cold_start(binary: Path, variables: dict[str, str], event: dict[str, Any]) -> tuple[float, float]:
    """Seconds to the first response, and peak resident megabytes by then."""
    events: queue.Queue[dict[str, Any] | None] = queue.Queue()
    responses: queue.Queue[tuple[float, str, bytes]] = queue.Queue()

    class RuntimeApi(http.server.BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            if (next_event := events.get()) is not None:
                self.send_response(200)
                self.send_header("Lambda-Runtime-Aws-Request-Id", "1")
                self.send_header("Lambda-Runtime-Deadline-Ms", str(int(time.time() + 29) * 1000))
                self.end_headers()
                self.wfile.write(json.dumps(next_event).encode())

        def do_POST(self) -> None:
            body = self.rfile.read(int(self.headers["Content-Length"]))
            responses.put((time.perf_counter(), self.path, body))
            self.send_response(202)
            self.end_headers()

        def log_message(self, format: str, *args: Any) -> None:
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), RuntimeApi) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        events.put(event)
        runtime = {
            "AWS_LAMBDA_RUNTIME_API": f"127.0.0.1:{server.server_port}",
            "AWS_LAMBDA_FUNCTION_NAME": "bench",
            "AWS_LAMBDA_FUNCTION_VERSION": "1",
            "AWS_LAMBDA_FUNCTION_MEMORY_SIZE": "512",
        }
        started = time.perf_counter()
        process = subprocess.Popen([binary], env=variables | runtime, stdout=subprocess.DEVNULL)
        try:
            answered, path, body = responses.get(timeout=30)
            megabytes = peak_megabytes(process.pid)
        finally:
            process.kill()
            process.wait()
            events.put(None)
            server.shutdown()
    if not path.endswith("/response") or (json.loads(body) or {}).get("statusCode", 200) >= 300:
        raise RuntimeError(f"{binary} answered {body!r}")
    return answered - started, megabytes


def peak_megabytes(pid: int) -> float:
    return int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) * 1024 / 1e6


def python_start(data: str) -> tuple[float, float]:
    port = emulator.free_port()
    command = [emulator.TOOLS / "peer/bin/tares", "up", "--host", "127.0.0.1", "--port", str(port), "--data-dir", data]
    environment = {"HOME": data, "PATH": os.defpath, "DO_NOT_TRACK": "1"}
    started = time.perf_counter()
    process = subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        emulator.wait_until_listening(port, process)
        urllib.request.urlopen(f"http://127.0.0.1:{port}/health").read()
        return time.perf_counter() - started, peak_megabytes(process.pid)
    finally:
        process.terminate()
        process.wait()


def medians(samples: list[tuple[float, float]]) -> tuple[float, float]:
    return statistics.median(seconds for seconds, _ in samples), statistics.median(size for _, size in samples)


def main() -> None:
    zips = Path(sys.argv[1])
    with emulator.running(zips / "ministack.log") as aws, tempfile.TemporaryDirectory() as peer_data:
        for name in emulator.FUNCTIONS:
            zipfile.ZipFile(zips / name / "bootstrap.zip").extractall(aws.scratch / "functions" / name)
            (aws.scratch / "functions" / name / "bootstrap").chmod(0o755)
        aws.deploy(STACK, aws.scratch / "functions")
        url, key = aws.api(STACK)
        catalog = json.dumps({"yaml": CATALOG % emulator.free_port(), "mode": "replace"}).encode()
        headers = {"authorization": f"Bearer {key}", "content-type": "application/json"}
        urllib.request.urlopen(urllib.request.Request(f"{url}/api/catalog/import", catalog, headers)).read()

        peer_seconds, peer_megabytes = medians([python_start(peer_data) for _ in range(ROUNDS)])
        print("| Function | Zip | Peak memory | Start to first response | Against the Python Tares |")
        print("|---|---|---|---|---|")
        for name, event in first_events(key).items():
            deployed = boto3.client("lambda").get_function_configuration(FunctionName=f"{STACK}-{name}")
            variables = deployed["Environment"]["Variables"] | emulator.dummy_account(aws.endpoint)
            binary = aws.scratch / "functions" / name / "bootstrap"
            seconds, megabytes = medians([cold_start(binary, variables, event) for _ in range(ROUNDS)])
            size = (zips / name / "bootstrap.zip").stat().st_size / 1e6
            print(f"| {name} | {size:.1f} MB | {megabytes:.0f} MB | {seconds * 1e3:.0f} ms | {peer_seconds / seconds:.0f}x |")
        print(f"| Python Tares | | {peer_megabytes:.0f} MB | {peer_seconds * 1e3:.0f} ms | |")


if __name__ == "__main__":
    main()
