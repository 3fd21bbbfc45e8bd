"""`multicap cache`."""

import time
from argparse import Namespace

from ..errors import UserError
from .arguments import AddCommand, whole


def register(command: AddCommand) -> None:
    prune = command(cache).add_argument
    prune("--prune", type=whole, metavar="DAYS", help="remove backbones unused for so long; 0: all")
    prune("--backbone", default="", help="prune only those whose name holds this text")


def cache(args: Namespace) -> None:
    """Show the embedding cache's size, or prune it."""
    from ..encoding.cache import cache_path, forget, usage

    if args.prune is None and args.backbone:
        raise UserError("--backbone needs --prune.")
    spaces = usage()
    if args.prune is not None:
        chosen = [s for s in spaces if args.backbone in s.name]
        if args.backbone and not chosen:
            raise UserError(f"The cache has nothing of {args.backbone}. See `multicap cache`.")
        old = [s for s in chosen if s.used <= time.time() - args.prune * 86_400]
        forget([space.name for space in old])
        print(f"Removed {sum(space.entries for space in old):,} entries.")
        spaces = [space for space in spaces if space not in old]
    print(f"{cache_path()}: {cache_path().stat().st_size / 1e6:,.1f} MB")
    for space in spaces:
        day = time.strftime("%Y-%m-%d", time.localtime(space.used))
        size = f"{space.entries:,} entries, {space.size / 1e6:,.1f} MB"
        print(f"  {space.name}: {size}, last used {day}")
