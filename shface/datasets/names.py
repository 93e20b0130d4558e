"""When two spellings are one person's name."""

import unicodedata
from functools import lru_cache


@lru_cache(maxsize=2**17)
@lru_cache(maxsize=2**16)  # each enrolment looks through every name
def name_key(name: str) -> str:
    """Equal for names that differ only in case, spacing, invisible marks or a letter's form."""
    folded = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", name).casefold())
    visible = "".join(
        letter
        for letter in folded
        if letter.isspace() or unicodedata.category(letter) not in ("Cc", "Cf")
    )
    return " ".join(visible.replace("\N{RIGHT SINGLE QUOTATION MARK}", "'").split())
