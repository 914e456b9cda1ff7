"""The certificates and secrets of a deployment."""

import secrets
import subprocess
from pathlib import Path


class Keys:
    """In a new folder: an authority, certificates for a server at `hosts` and a client, a token and a cluster key."""

    def __init__(self, folder, hosts=("127.0.0.1",)):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True)
        self.ca, _ = self._certify("ca")
        signed = ["-CA", "ca.pem", "-CAkey", "ca.key", "-addext", "basicConstraints=CA:FALSE"]
        names = ",".join(f"IP:{host}" for host in hosts)
        self.server_cert, self.server_key = self._certify("server", *signed, "-addext", f"subjectAltName={names}")
        self.client_cert, self.client_key = self._certify("client", *signed)
        self.token = self._draw("token")
        self.cluster_key = self._draw("cluster-key")

    def _certify(self, name, *options):
        subprocess.run(["openssl", "req", "-x509", "-days", "2", "-nodes", "-newkey", "ec", "-pkeyopt",
                        "ec_paramgen_curve:P-256", "-subj", f"/CN={name}", "-keyout", f"{name}.key", "-out",
                        f"{name}.pem", *options], cwd=self.folder, check=True, capture_output=True)
        return self.folder / f"{name}.pem", self.folder / f"{name}.key"

    def _draw(self, name):
        path = self.folder / name
        path.touch(mode=0o600)
        path.write_text(secrets.token_hex(32) + "\n")
        return path
