"""The private keys: one Ed25519 PEM file for each role, named after the role and the key."""

from __future__ import annotations

import os
from pathlib import Path

from cryptography.hazmat.primitives.serialization import load_pem_private_key
from securesystemslib.signer import CryptoSigner
from tuf.api.metadata import Root

from roomscribe.errors import InputError
from roomscribe.system.files import reading, replacing, sync_folder


class Keys:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def create(self, role: str) -> CryptoSigner:
        signer = CryptoSigner.generate_ed25519()
        with replacing(self.path(role, signer.public_key.keyid)) as file:
            os.fchmod(file.fileno(), 0o600)
            file.write(signer.private_bytes)
        sync_folder(self._folder)
        return signer

    def signer(self, role: str, root: Root) -> CryptoSigner:
        """The key that `root` trusts for this role."""
        keyid = root.roles[role].keyids[0]
        path = self.path(role, keyid)
        if not path.exists():
            raise InputError(f"{path}: the {role} key is missing; if it is kept offline, put it back for now")
        try:
            with reading(path) as file:
                signer = CryptoSigner(load_pem_private_key(file.read(2**16), None))
        except (TypeError, ValueError) as error:
            raise InputError(f"{path}: not a private key in PEM form without a passphrase") from error
        if signer.public_key.keyid != keyid:
            raise InputError(f"{path}: this is not the repository's {role} key")
        return signer

    def path(self, role: str, keyid: str) -> Path:
        return self._folder / f"{role}-{keyid[:12]}.pem"
