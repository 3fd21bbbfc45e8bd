"""Whether a video has all the bytes that its container states. FFmpeg reads what is there."""

import re
import struct
from pathlib import Path
from typing import BinaryIO

BOXES = (b"ftyp", b"styp", b"moov", b"moof", b"mdat", b"sidx", b"uuid", b"free", b"skip", b"wide")
_ASF_PROPERTIES = re.escape(bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365"))
# Each matches from the start of a file up to its size.
_ASF = re.compile(rb"\x30\x26\xb2\x75.*?" + _ASF_PROPERTIES + rb".{24}(.{8}).{40}(.)", re.DOTALL)
_FLV = re.compile(rb"FLV.*?\x00\x08filesize\x00(.{8})", re.DOTALL)
_MATROSKA = re.compile(rb"\x1a\x45\xdf\xa3.*?\x18\x53\x80\x67([^\x00].{7})", re.DOTALL)


def is_cut_short(path: Path) -> bool:
    """Ogg, MPEG's streams and files that were written live state no size."""
    size = path.stat().st_size
    with path.open("rb") as file:
        return (_size_in_header(file.read(65_536)) or _end_of_chunks(file, size)) > size


def _size_in_header(head: bytes) -> float:
    if found := _ASF.match(head):
        is_live = found[2][0] & 1
        return 0 if is_live else int.from_bytes(found[1], "little")
    if found := _FLV.match(head):
        return struct.unpack(">d", found[1])[0]
    if found := _MATROSKA.match(head):
        length = 9 - found[1][0].bit_length()  # the number's leading zeros count its bytes
        unknown = 2 ** (7 * length) - 1
        rest = int.from_bytes(found[1][:length]) & unknown
        return 0 if rest == unknown else found.start(1) + length + rest
    return 0


def _end_of_chunks(file: BinaryIO, size: int) -> int:
    """MP4 and AVI are rows of chunks that each state their size. Other data may follow them."""
    end = 0
    while end < size:
        file.seek(end)
        head, step = file.read(16), 0
        if head[4:8] in BOXES:
            step = int.from_bytes(head[8:] if head[:4] == b"\0\0\0\1" else head[:4])
        elif head[:4] == b"RIFF" and head[4:8] != b"\xff" * 4:
            step = 8 + int.from_bytes(head[4:8], "little")
        if step < 8:
            break
        end += step
    return end
