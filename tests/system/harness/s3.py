"""An S3 server (MinIO) on loopback, and a boto3 client that reads its buckets."""

import os
import shutil
import signal
import subprocess
import tempfile
import uuid
from pathlib import Path
from urllib.parse import quote, urlencode

import boto3
import botocore.config
import botocore.exceptions
import pytest

from .programs import spawn
from .server import free_port
from .waiting import wait_for

ACCESS_KEY = "ringfeed-tests"
SECRET_KEY = "s3/secret+of:the=tests"


def minio_program():
    prefix = Path(os.environ.get("MINIO_PREFIX", "~/.cache/ringfeed/minio")).expanduser()
    return shutil.which("minio", path=prefix / "bin")


def require_s3():
    if minio_program() is None and os.environ.get("CI") != "true":
        pytest.skip("MinIO is not in $MINIO_PREFIX; `make s3` installs it")


class Bucket:
    def __init__(self, server, name):
        self.server = server
        self.name = name

    def uri(self, prefix="", **parameters):
        """A URI for ringfeed. Write _ for - in the parameters' names, and None to leave one out."""
        given = {"endpoint": self.server.endpoint, "access_key": ACCESS_KEY, "secret_access_key": SECRET_KEY,
                 **parameters}
        query = {name.replace("_", "-"): value for name, value in given.items() if value is not None}
        return f"s3://{self.name}/{quote(prefix)}?{urlencode(query, quote_via=quote)}"

    def keys(self, prefix=""):
        pages = self.server.client.get_paginator("list_objects_v2").paginate(Bucket=self.name, Prefix=prefix)
        return [item["Key"] for page in pages for item in page.get("Contents", [])]

    def read(self, key):
        """None if there is no such object."""
        try:
            return self.server.client.get_object(Bucket=self.name, Key=key)["Body"].read()
        except self.server.client.exceptions.NoSuchKey:
            return None

    def write(self, key, content):
        self.server.client.put_object(Bucket=self.name, Key=key, Body=content)


class S3Server:
    """Runs while it is entered. It keeps its address and its objects over kill() and start()."""

    def __init__(self):
        self.port = free_port()
        self.endpoint = f"http://127.0.0.1:{self.port}"
        self.client = boto3.client(
            "s3", endpoint_url=self.endpoint, aws_access_key_id=ACCESS_KEY, aws_secret_access_key=SECRET_KEY,
            region_name="us-east-1", config=botocore.config.Config(retries={"max_attempts": 0}))
        self._folder = None
        self._process = None

    def __enter__(self):
        self._folder = Path(tempfile.mkdtemp(prefix="ringfeed-s3-"))
        return self.start()

    def __exit__(self, *_):
        self.kill()
        shutil.rmtree(self._folder, ignore_errors=True)

    def start(self):
        if minio_program() is None:
            raise FileNotFoundError("MinIO is missing: `make s3` installs it")
        environment = {"PATH": os.environ["PATH"], "HOME": str(self._folder), "MINIO_ROOT_USER": ACCESS_KEY,
                       "MINIO_ROOT_PASSWORD": SECRET_KEY, "MINIO_UPDATE": "off", "MINIO_CALLHOME_ENABLE": "off",
                       "MINIO_BROWSER": "off", "MINIO_SCANNER_SPEED": "slowest", "MINIO_CI_CD": "1"}
        with open(self._folder / "log", "ab") as log:
            self._process = spawn(
                [minio_program(), "server", "--quiet", "--address", f"127.0.0.1:{self.port}", self._folder / "data"],
                env=environment, stdout=log, stderr=subprocess.STDOUT)
        wait_for("the S3 server to answer", self._answers)
        return self

    def _answers(self):
        assert self._process.poll() is None, (self._folder / "log").read_text()
        try:
            return self.client.list_buckets()
        except (botocore.exceptions.BotoCoreError, botocore.exceptions.ClientError):
            return False

    def kill(self):
        if self._process is not None:
            self._process.kill()
            self._process.wait()

    def freeze(self):
        """It accepts connections, and answers nothing until thaw()."""
        self._process.send_signal(signal.SIGSTOP)

    def thaw(self):
        self._process.send_signal(signal.SIGCONT)

    def new_bucket(self):
        name = f"test-{uuid.uuid4().hex[:12]}"
        self.client.create_bucket(Bucket=name)
        return Bucket(self, name)
