"""Builds and deploys a Tares stack, uploads the console, and says how to sign in. Run it with `make deploy`."""

import argparse
import mimetypes
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import boto3
from botocore.exceptions import BotoCoreError, ClientError

ROOT = Path(__file__).resolve().parent.parent
TEMPLATE = ROOT / "infra/template.yaml"
FRONTEND = ROOT / "frontend"
# Names made from the stack's, such as a CloudFront function's, end at 64 characters.
LONGEST_STACK_NAME = 40


def sam(*arguments: str | Path) -> None:
    command = [Path(sys.executable).with_name("sam"), *arguments]
    subprocess.run(command, check=True, env={**os.environ, "SAM_CLI_TELEMETRY": "0"})


def describe(stack: str, field: str) -> dict[str, str]:
    """A stack's `Output`s or `Parameter`s; empty if there is no such stack."""
    try:
        found: dict[str, Any] = boto3.client("cloudformation").describe_stacks(StackName=stack)["Stacks"][0]
    except ClientError as error:
        if error.response["Error"]["Code"] == "ValidationError":
            return {}
        raise
    return {entry[f"{field}Key"]: entry.get(f"{field}Value", "") for entry in found.get(f"{field}s", [])}


def build(architecture: str, folder: Path) -> Path:
    sam("build", "-t", TEMPLATE, "--build-dir", folder, "--parameter-overrides", f"Architecture={architecture}")
    if (FRONTEND / "package.json").exists():
        for npm in (["ci"], ["run", "build"]):
            subprocess.run(["npm", *npm], cwd=FRONTEND, check=True)
    return folder / "template.yaml"


def with_prebuilt(functions: Path, folder: Path) -> Path:
    template = folder / "template.yaml"
    template.write_text(TEMPLATE.read_text().replace("CodeUri: ../functions/", f"CodeUri: {functions.resolve()}/"))
    return template


def upload_console(built: Path, bucket: str) -> None:
    """index.html goes last, so that it never names an asset that is not there yet. Old assets stay for open tabs."""
    s3 = boto3.client("s3")
    for file in sorted(filter(Path.is_file, built.rglob("*")), key=lambda file: file.name == "index.html"):
        key = file.relative_to(built).as_posix()
        s3.put_object(
            Bucket=bucket,
            Key=key,
            Body=file.read_bytes(),
            ContentType=mimetypes.guess_type(key)[0] or "application/octet-stream",
            CacheControl="public, max-age=31536000, immutable" if key.startswith("assets/") else "no-cache",
        )


def admin_key(outputs: dict[str, str]) -> str:
    return boto3.client("secretsmanager").get_secret_value(SecretId=outputs["AdminKeySecret"])["SecretString"]


def deploy(stack: str, parameters: dict[str, str], functions: Path | None, bucket: str | None) -> dict[str, str]:
    """Parameters that are left out keep their values. Returns the stack's outputs."""
    architecture = {"Architecture": "x86_64", **describe(stack, "Parameter"), **parameters}["Architecture"]
    overrides = [f'{name}="{value}"' for name, value in {**parameters, "Architecture": architecture}.items()]
    with tempfile.TemporaryDirectory() as folder:
        template = with_prebuilt(functions, Path(folder)) if functions else build(architecture, Path(folder))
        sam(
            *["deploy", "-t", template, "--stack-name", stack, "--capabilities", "CAPABILITY_IAM"],
            *["--no-confirm-changeset", "--no-fail-on-empty-changeset", "--parameter-overrides", *overrides],
            *(["--s3-bucket", bucket] if bucket else ["--resolve-s3"]),
        )
    outputs = describe(stack, "Output")
    upload_console(FRONTEND / "dist", outputs["ConsoleBucketName"])
    return outputs


def print_sign_in(outputs: dict[str, str]) -> None:
    # Anything but a terminal may be a build log.
    key = admin_key(outputs) if sys.stdout.isatty() else "<key>"
    print(f"\nSign in:  {outputs['ConsoleUrl']}/#key={key}")
    print(f"CLI:      export TARES_URL={outputs['ApiUrl']} TARES_AUTH_TOKEN={key}")
    secret = outputs["AdminKeySecret"]
    print(f"The key:  aws secretsmanager get-secret-value --query SecretString --output text --secret-id {secret}")


def parameter(text: str) -> tuple[str, str]:
    name, value = text.split("=", 1)
    # SAM ignores a parameter that the template lacks.
    if f"\n  {name}:\n" not in TEMPLATE.read_text().partition("\nConditions:")[0]:
        raise argparse.ArgumentTypeError(f"{name} is not a parameter of {TEMPLATE}")
    return name, value


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parameters", nargs="*", type=parameter, metavar="Name=value")
    parser.add_argument("--stack", default="tares")
    parser.add_argument("--functions", type=Path, help="deploy <folder>/<function>/bootstrap, and build nothing")
    parser.add_argument("--s3-bucket", help="where to upload the code; by default, a bucket that SAM manages")
    options = parser.parse_args()
    if len(options.stack) > LONGEST_STACK_NAME:
        parser.error(f"the stack's name can have at most {LONGEST_STACK_NAME} characters")
    # The AWS CLI reads AWS_REGION first; boto3 does not read it at all.
    if region := os.environ.get("AWS_REGION"):
        os.environ["AWS_DEFAULT_REGION"] = region
    try:
        print_sign_in(deploy(options.stack, dict(options.parameters), options.functions, options.s3_bucket))
    except (BotoCoreError, ClientError) as error:
        sys.exit(f"{error}\nCheck AWS_PROFILE and AWS_REGION.")
    except subprocess.CalledProcessError as error:
        sys.exit(error.returncode)


if __name__ == "__main__":
    main()
