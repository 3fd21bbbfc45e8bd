"""A real S3-compatible server on loopback: SeaweedFS, with made-up keys and no telemetry."""

import json
import shutil
import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager

import botocore.session
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

KEY, SECRET, BUCKET = "made-up-key", "made-up-secret", "team"


def free_ports(count):
    with ExitStack() as stack:
        held = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [one.getsockname()[1] for one in held]


@contextmanager
def s3_server(folder):
    """Yields the environment that a client needs."""
    weed = shutil.which("weed")
    assert weed, "SeaweedFS is missing: install conda-forge's `seaweedfs`, as .ci/run does."
    keys = [{"accessKey": KEY, "secretKey": SECRET}]
    user = {"name": "team", "credentials": keys, "actions": ["Admin", "Read", "Write", "List"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [user]}))
    parts = [
        f"{p}.port{grpc}" for p in ("master", "volume", "filer", "s3") for grpc in ("", ".grpc")
    ]
    ports = dict(zip(parts, free_ports(len(parts)), strict=True))
    command = [weed, "server", f"-dir={folder}", "-s3", f"-s3.config={folder / 's3.json'}"]
    command += ["-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false"]
    command += ["-s3.port.iceberg=0", "-master.volumeSizeLimitMB=64", "-volume.max=30"]
    command += [f"-{part}={port}" for part, port in ports.items()]
    address = f"http://127.0.0.1:{ports['s3.port']}"
    with (
        (folder / "log").open("w") as log,
        subprocess.Popen(command, cwd=folder, stdout=log, stderr=log) as server,
    ):
        try:
            _create_bucket(address, folder / "log")
            yield {
                "AWS_ENDPOINT_URL": address,
                "AWS_ACCESS_KEY_ID": KEY,
                "AWS_SECRET_ACCESS_KEY": SECRET,
                "AWS_DEFAULT_REGION": "us-east-1",
                "AWS_EC2_METADATA_DISABLED": "true",
            }
        finally:
            server.kill()


def _create_bucket(address, log):
    client = botocore.session.Session().create_client(
        "s3",
        "us-east-1",
        endpoint_url=address,
        aws_access_key_id=KEY,
        aws_secret_access_key=SECRET,
        config=Config(retries={"max_attempts": 0}, proxies={}),
    )
    for _ in range(240):
        try:
            return client.create_bucket(Bucket=BUCKET)
        except (BotoCoreError, ClientError):
            time.sleep(0.5)
    raise AssertionError(log.read_text())
