"""English sentences from Debian's fortune files."""

import random
import re
from pathlib import Path

FORTUNES = Path("/usr/share/games/fortunes")
TOPICS = ("art", "education", "food", "humorists", "literature", "people", "science", "wisdom")
ATTRIBUTION = re.compile(r"^\s+-- .*", re.MULTILINE | re.DOTALL)
PROSE = re.compile(r"[A-Z][A-Za-z0-9 ,.;:!?'\"()-]{30,500}[.!?]")


def sentences(count: int) -> list[str]:
    """Returns `count` different passages in a seeded order."""
    passages = {
        " ".join(ATTRIBUTION.sub("", entry).split())
        for topic in TOPICS
        for entry in (FORTUNES / topic).read_text(encoding="utf-8").split("\n%\n")
    }
    return random.Random(0).sample(sorted(filter(PROSE.fullmatch, passages)), count)
