"""How names that users type are compared."""

import unicodedata


def name_key(name: str) -> str:
    """Names match whatever their letter case, spacing, Unicode form or final full stop."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split()).removesuffix(".")
