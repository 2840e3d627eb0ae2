"""ministack on loopback with IAM enforced, and the shipped template deployed to it."""

import contextlib
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import boto3

ROOT = Path(__file__).resolve().parents[2]
TOOLS = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "tares"
FUNCTIONS = sorted(folder.name for folder in (ROOT / "functions").iterdir())
CODE_BUCKET = "code"


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_until_listening(port: int, process: subprocess.Popen[bytes]) -> None:
    while process.poll() is None:
        with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return
        time.sleep(0.005)
    raise RuntimeError(f"{process.args!r} exited with status {process.returncode}")


def dummy_account(endpoint: str) -> dict[str, str]:
    return {
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_ACCESS_KEY_ID": "test",
        "AWS_SECRET_ACCESS_KEY": "test",
        "AWS_REGION": "us-east-1",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    }


@dataclass
class Emulator:
    endpoint: str
    scratch: Path

    def deploy(self, stack: str, functions: Path, *parameters: str) -> None:
        command = [sys.executable, ROOT / "infra/deploy.py", "--stack", stack, "--functions", functions]
        done = subprocess.run([*command, "--s3-bucket", CODE_BUCKET, *parameters], capture_output=True, text=True)
        if done.returncode != 0 or "Sign in:" not in done.stdout:
            raise RuntimeError(f"could not deploy {stack}:\n{done.stdout}{done.stderr}")

    def api(self, stack: str) -> tuple[str, str]:
        """A stack's URL and admin key."""
        listed = boto3.client("cloudformation").describe_stacks(StackName=stack)["Stacks"][0]["Outputs"]
        outputs = {output["OutputKey"]: output["OutputValue"] for output in listed}
        key = boto3.client("secretsmanager").get_secret_value(SecretId=outputs["AdminKeySecret"])["SecretString"]
        return f"{self.endpoint}/_aws/execute-api/{outputs['ApiId']}/$default", key


@contextlib.contextmanager
def running(log: Path) -> Iterator[Emulator]:
    """Also points this process and its children at the emulator, and away from any real account."""
    port = free_port()
    endpoint = f"http://127.0.0.1:{port}"
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        del os.environ[name]
    os.environ.update(dummy_account(endpoint))
    with tempfile.TemporaryDirectory(prefix="tares-aws-") as scratch, log.open("wb") as output:
        # The functions inherit this environment.
        environment = dummy_account(endpoint) | {
            "PATH": os.defpath,
            "HOME": scratch,
            "TMPDIR": scratch,
            "S3_DATA_DIR": f"{scratch}/s3",
            "BIND_HOST": "127.0.0.1",
            "GATEWAY_PORT": str(port),
            "AUTH": "true",
            "IOT_MTLS_ENABLED": "0",
            "SFTP_ENABLED": "0",
            "DOCKER_HOST": "unix:///nonexistent.sock",
        }
        command = [TOOLS / "ministack/bin/python", "-m", "ministack"]
        process = subprocess.Popen(
            command, env=environment, cwd=scratch, stdout=output, stderr=output, start_new_session=True
        )
        try:
            wait_until_listening(port, process)
            boto3.client("s3").create_bucket(Bucket=CODE_BUCKET)
            yield Emulator(endpoint, Path(scratch))
        finally:
            # Its own process group, which holds the functions too.
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
