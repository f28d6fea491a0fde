"""A real S3 service on loopback: MinIO, with one bucket."""

import hashlib
import subprocess
from pathlib import Path
from typing import Mapping, Optional
from urllib.parse import quote, urlencode
from xml.etree import ElementTree

from .machine import LOOPBACK
from .programs import peer_program, tool
from .server import Listener

ACCESS_KEY = "redoubt-test"
SECRET_KEY = "redoubt-test-secret"
REGION = "us-east-1"
SETTINGS = (
    f"MINIO_ROOT_USER={ACCESS_KEY}",
    f"MINIO_ROOT_PASSWORD={SECRET_KEY}",
    "MINIO_BROWSER=off",
    "MINIO_UPDATE=off",
    "MINIO_CALLHOME_ENABLE=off",
    "MINIO_CI_CD=on",  # Or it sets aside gigabytes of buffers.
)


class S3Server(Listener):
    """`env` has the AWS_ variables for a client. The objects outlast a restart."""

    bucket = "backups"

    def __init__(self, directory: Path, port: int) -> None:
        address = f"{LOOPBACK.host}:{port}"
        self.url = f"http://{address}"
        command = ["env", f"HOME={directory}", *SETTINGS, peer_program("minio", "minio"), "server", "--quiet"]
        command += ["--address", address, str(directory / "data")]
        # With the endpoint here too, a test that leaves out --backup-endpoint still cannot reach Amazon.
        env = {
            "AWS_ACCESS_KEY_ID": ACCESS_KEY,
            "AWS_SECRET_ACCESS_KEY": SECRET_KEY,
            "AWS_REGION": REGION,
            "AWS_ENDPOINT_URL": self.url,
        }
        super().__init__(directory.name, command, directory, env, LOOPBACK.host, port)

    def _is_ready(self) -> bool:
        """Makes the bucket, unless an earlier run has."""
        return super()._is_ready() and self._send("PUT", body=b"")[0] in (200, 409)

    def keys(self, prefix: str = "") -> list[str]:
        keys: list[str] = []
        query = {"list-type": "2", "prefix": prefix}
        while True:
            page = ElementTree.fromstring(self._demand("GET", query=query))
            keys += [key.text or "" for key in page.findall("{*}Contents/{*}Key")]
            if not (token := page.findtext("{*}NextContinuationToken")):
                return keys
            query["continuation-token"] = token

    def unfinished_uploads(self) -> int:
        """Counted on its disk, since MinIO's own list forgets them at a restart."""
        return len(list(self.dir.glob("data/.minio.sys/multipart/*/*/xl.meta")))

    def read(self, key: str) -> bytes:
        return self._demand("GET", key)

    def write(self, key: str, body: bytes) -> None:
        self._demand("PUT", key, body=body)

    def delete(self, key: str) -> None:
        self._demand("DELETE", key)

    def _demand(self, method: str, key: str = "", query: Mapping[str, str] = {}, body: Optional[bytes] = None) -> bytes:
        status, answer = self._send(method, key, query, body)
        assert status // 100 == 2, f"{method} {key} got {status}: {answer[:500]!r}"
        return answer

    def _send(
        self, method: str, key: str = "", query: Mapping[str, str] = {}, body: Optional[bytes] = None
    ) -> tuple[int, bytes]:
        """The status is 0 if no answer came. curl 7.88 signs the URL as it is written, so the query is sorted."""
        url = f"{self.url}/{self.bucket}/{quote(key)}"
        if query:
            url += "?" + urlencode(sorted(query.items()), quote_via=quote)
        command = [tool("curl"), "--disable", "--silent", "--noproxy", "*", "--max-time", "60", "--request", method]
        command += ["--aws-sigv4", f"aws:amz:{REGION}:s3", "--user", f"{ACCESS_KEY}:{SECRET_KEY}"]
        command += ["--header", f"x-amz-content-sha256: {hashlib.sha256(body or b'').hexdigest()}"]
        if body is not None:
            command += ["--header", "Content-Type: application/octet-stream", "--data-binary", "@-"]
        output = subprocess.run([*command, "--write-out", "%{http_code}", url], input=body, capture_output=True).stdout
        return int(output[-3:]), output[:-3]
