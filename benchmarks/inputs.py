"""Seeded inputs of a realistic size and shape."""

import csv
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.sparse import csr_array

ROOT = Path(__file__).parents[1]
OUT = ROOT / "benchmarks/out"
WIDTH = 768  # of the default backbone's features
WORDS = 7_000  # about the number of BERT's pieces in Flickr8k's English


def starter_sentences(count: int) -> list[str]:
    with (ROOT / "data/starter/corpus.tsv").open(encoding="utf-8") as file:
        return [row["en"] for row in csv.DictReader(file, delimiter="\t")][:count]


def photograph(seed: int, size: tuple[int, int] = (640, 480)) -> Image.Image:
    """Patches of colour with a grain, so that its JPEG file is about as large as a real one's."""
    random = np.random.default_rng(seed)
    patches = Image.fromarray(random.integers(16, 240, (12, 16, 3), np.uint8))
    smooth = np.asarray(patches.resize(size, Image.Resampling.BILINEAR))
    return Image.fromarray(smooth - 16 + random.integers(0, 32, (*size[::-1], 1), np.uint8))


def jpeg_files(folder: Path, count: int) -> list[Path]:
    paths = [folder / f"{seed}.jpg" for seed in range(count)]
    for seed, path in enumerate(paths):
        photograph(seed).save(path, quality=90)
    return paths


def video_file(path: Path, seconds: int, seed: int = 0) -> Path:
    """A pan across a photograph, at MSR-VTT's 320×240 and 30 frames a second, in H.264."""
    import av

    still = np.asarray(photograph(seed, (320, 240)))
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", rate=30, options={"preset": "ultrafast"})
        stream.width, stream.height, stream.pix_fmt = 320, 240, "yuv420p"
        for index in range(30 * seconds):
            frame = av.VideoFrame.from_ndarray(np.roll(still, index, axis=1), format="rgb24")
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def word(number: int) -> str:
    """Commoner words are shorter."""
    syllable = "bdfgklmnprstvz"[number % 14] + "aeiou"[number // 14 % 5]
    return syllable + (word(number // 70) if number >= 70 else "")


def made_up_corpus(count: int, seed: int = 0) -> tuple[list[str], np.ndarray]:
    """Sentences of 8 to 16 words by Zipf's law, and unit features that follow from their words."""
    meanings = np.random.default_rng(0).standard_normal((WORDS, WIDTH), np.float32)
    meanings /= np.sqrt(np.arange(1, WIDTH + 1, dtype=np.float32))  # a few wide axes, as in CLIP
    random, odds = np.random.default_rng(seed + 1), 1 / np.arange(1, WORDS + 1)
    ends = np.cumsum([0, *random.integers(8, 17, count)])
    chosen = random.choice(WORDS, ends[-1], p=odds / odds.sum())
    present = csr_array((np.ones(len(chosen), np.float32), chosen, ends), (count, WORDS))
    features = np.empty((count, WIDTH), np.float16)
    for start in range(0, count, 10_000):
        sums = present[start : start + 10_000] @ meanings
        features[start : start + 10_000] = sums / np.linalg.norm(sums, axis=1, keepdims=True)
    spelt = np.array([word(number) for number in range(WORDS)], object)
    return [" ".join(own) for own in np.split(spelt[chosen], ends[1:-1])], features
