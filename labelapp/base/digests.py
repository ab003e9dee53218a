import hashlib


def digest_of(secret: str) -> str:
    """Secrets are long and random, so one fast hash is enough to keep them out of the database."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
