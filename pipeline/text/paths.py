"""Values that lie below others, as in `Home > Rugs`, Lightroom's `Birds|Owl` or DSpace's `A::B`."""

import re

STEP = re.compile(r"\s*(?:>|\||::|--)\s*")


def parts(path: str) -> list[str]:
    return STEP.split(path)
