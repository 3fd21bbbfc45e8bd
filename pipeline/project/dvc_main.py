"""DVC's command line, but with a file manager's litter ignored in every folder.

DVC applies .dvcignore only within the project, and raw data usually lies beside it.
"""

import sys
from typing import Any

from dvc.cli import main
from dvc.ignore import DvcIgnoreFilter

LITTER = (".DS_Store", "Thumbs.db", "desktop.ini")


def run() -> int:
    plain = DvcIgnoreFilter.__call__

    def tidy(self: Any, root: str, dirs: list[str], files: list[str], **options: Any) -> Any:
        kept = [name for name in files if name not in LITTER and not name.startswith("._")]
        return plain(self, root, dirs, kept, **options)

    DvcIgnoreFilter.__call__ = tidy
    return main(sys.argv[1:])


if __name__ == "__main__":
    sys.exit(run())
