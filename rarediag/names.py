"""How names that users type are compared."""

import unicodedata


def name_key(name: str) -> str:
    """Names match whatever their letter case, spacing or Unicode composition."""
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())
