"""A dataset under s3://bucket/prefix. Keys, region and endpoint come from AWS's usual settings."""

import base64
import hashlib
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from typing import Any

from clusterbench.datasets.stores import BLOCK_BYTES, as_file
from clusterbench.errors import ClusterbenchError, UsageError

_DELETES_PER_CALL = 1000
_REMEDY = "check the address, your AWS credentials and region, and AWS_ENDPOINT_URL"


class S3Store:
    calls_at_once, copies_per_call = 8, 1

    def __init__(self, uri: str) -> None:
        self.bucket, *folders = [part for part in uri.removeprefix("s3://").split("/") if part] or [""]
        if uri.startswith("s3:///") or not re.fullmatch(r"[\w.-]{3,255}", self.bucket, re.ASCII):
            raise UsageError(f"{uri}: this names no bucket; write s3://bucket/prefix")
        self.prefix = "".join(f"{folder}/" for folder in folders)  # The last slash keeps data/ from matching data2/.
        self.location = "/".join(["s3:/", self.bucket, *folders])
        try:
            import boto3
            from botocore.config import Config
        except ImportError:
            raise UsageError(f'{uri}: S3 needs boto3; run pip install ".[s3]" in the clusterbench folder') from None
        with self._explained():
            config = Config(max_pool_connections=32, connect_timeout=10, retries={"mode": "standard"})
            self.client = boto3.Session().client("s3", config=config)
            # boto3 1.36 and later send checksums that many other stores refuse. Our manifest has its own.
            is_aws = ".amazonaws." in self.client.meta.endpoint_url
            if not is_aws and "request_checksum_calculation" in Config.OPTION_DEFAULTS:
                config = config.merge(Config(request_checksum_calculation="when_required"))
                self.client = boto3.Session().client("s3", config=config)
                self.client.meta.events.register("before-call.s3.DeleteObjects", _add_md5)

    def subfolders(self) -> list[str]:
        return [entry["Prefix"].removeprefix(self.prefix).rstrip("/") for entry in self._list("CommonPrefixes")]

    def sizes(self) -> dict[str, int]:
        return {entry["Key"].removeprefix(self.prefix): entry["Size"] for entry in self._list("Contents")}

    def prepare(self) -> None:
        with self._explained():
            try:
                self.client.list_objects_v2(Bucket=self.bucket, Prefix=self.prefix, MaxKeys=1)
            except self.client.exceptions.NoSuchBucket:
                region = self.client.meta.region_name
                where = {"CreateBucketConfiguration": {"LocationConstraint": region}}
                is_default = region in ("us-east-1", "aws-global")  # S3 rejects a constraint that names its default.
                self.client.create_bucket(Bucket=self.bucket, **({} if is_default else where))

    def read(self, name: str) -> Iterator[bytes]:
        with self._explained():
            response = self.client.get_object(Bucket=self.bucket, Key=self.prefix + name)
            with closing(response["Body"]) as body:
                yield from body.iter_chunks(BLOCK_BYTES)

    def write(self, name: str, blocks: Iterable[bytes]) -> None:
        from boto3.s3.transfer import TransferConfig

        config = TransferConfig(max_concurrency=3, preferred_transfer_client="classic")
        config.max_in_memory_upload_chunks = 3
        with self._explained():
            self.client.upload_fileobj(as_file(blocks), self.bucket, self.prefix + name, Config=config)

    def copy(self, source: str, names: Sequence[str]) -> None:
        from boto3.s3.transfer import TransferConfig

        config = TransferConfig(multipart_threshold=1 << 30, multipart_chunksize=1 << 29, use_threads=False)
        with self._explained():
            for name in names:
                original = {"Bucket": self.bucket, "Key": self.prefix + source}
                self.client.copy(original, self.bucket, self.prefix + name, Config=config)

    def delete(self, names: Sequence[str]) -> None:
        with self._explained():
            for start in range(0, len(names), _DELETES_PER_CALL):
                keys = [{"Key": self.prefix + name} for name in names[start : start + _DELETES_PER_CALL]]
                response = self.client.delete_objects(Bucket=self.bucket, Delete={"Objects": keys, "Quiet": True})
                for error in response.get("Errors", []):
                    raise ClusterbenchError(
                        f"{self.location}: cannot delete {error['Key']}: {error['Code']}; {_REMEDY}"
                    )

    def _list(self, kind: str) -> Iterator[Any]:
        with self._explained(), suppress(self.client.exceptions.NoSuchBucket):
            pages = self.client.get_paginator("list_objects_v2")
            for page in pages.paginate(Bucket=self.bucket, Prefix=self.prefix, Delimiter="/"):
                yield from page.get(kind, [])

    @contextmanager
    def _explained(self) -> Iterator[None]:
        from boto3.exceptions import Boto3Error
        from botocore.exceptions import BotoCoreError, ClientError

        try:
            yield
        except (Boto3Error, BotoCoreError, ClientError, ValueError) as error:
            raise ClusterbenchError(f"{self.location}: {str(error).rstrip('.')}; {_REMEDY}") from error


def _add_md5(params: dict[str, Any], **_: object) -> None:
    """A deletion must have a checksum, and older stores know only this one."""
    digest = hashlib.md5(params["body"], usedforsecurity=False).digest()
    params["headers"]["Content-MD5"] = base64.b64encode(digest).decode()
