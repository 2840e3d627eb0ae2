"""Deploys two stacks to the emulator and runs a test command against them. Run it with `make test-aws`."""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

import boto3
import emulator

# "main" is as shipped. The workers of "brief" are cut off after seconds.
STACKS = {"main": ["AwsEvents=all"], "brief": ["WorkerTimeoutSeconds=3"]}


def stripped_copies(binaries: Path, folder: Path) -> Path:
    for name in emulator.FUNCTIONS:
        (folder / name).mkdir(parents=True)
        subprocess.run(["strip", "-o", folder / name / "bootstrap", binaries / name], check=True)
    return folder


def credentials_of(function: str) -> list[str]:
    """Those of a user with the same policies as the function's role, which only Lambda may assume."""
    iam = boto3.client("iam")
    role = boto3.client("lambda").get_function_configuration(FunctionName=function)["Role"].rpartition("/")[2]
    iam.create_user(UserName=function)
    for name in iam.list_role_policies(RoleName=role)["PolicyNames"]:
        document = iam.get_role_policy(RoleName=role, PolicyName=name)["PolicyDocument"]
        iam.put_user_policy(UserName=function, PolicyName=name, PolicyDocument=json.dumps(document))
    for policy in iam.list_attached_role_policies(RoleName=role)["AttachedPolicies"]:
        iam.attach_user_policy(UserName=function, PolicyArn=policy["PolicyArn"])
    key = iam.create_access_key(UserName=function)["AccessKey"]
    return [key["AccessKeyId"], key["SecretAccessKey"]]


def describe(aws: emulator.Emulator, stack: str) -> dict[str, Any]:
    url, key = aws.api(stack)
    listed = boto3.client("cloudformation").describe_stack_resources(StackName=stack)["StackResources"]
    resources = {resource["LogicalResourceId"]: resource["PhysicalResourceId"] for resource in listed}
    roles = {name: credentials_of(function) for name, function in resources.items() if name.endswith("Function")}
    return {"url": url, "key": key, "resources": resources, "roles": roles}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binaries", type=Path, help="the folder that holds the five functions' binaries")
    parser.add_argument("command", nargs=argparse.REMAINDER)
    options = parser.parse_args()
    log = options.binaries / "ministack.log"
    with emulator.running(log) as aws:
        functions = stripped_copies(options.binaries, aws.scratch / "functions")
        for stack, parameters in STACKS.items():
            aws.deploy(stack, functions, *parameters)
        stacks = {stack: describe(aws, stack) for stack in STACKS}
        variables = {
            "TARES_TEST_STACKS": json.dumps(stacks),
            "TARES_TEST_URL": stacks["main"]["url"],
            "TARES_TEST_KEY": stacks["main"]["key"],
        }
        if subprocess.run(options.command, env=os.environ | variables).returncode != 0:
            sys.exit(f"The emulator's log is in {log}")


if __name__ == "__main__":
    main()
