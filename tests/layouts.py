"""Each benchmark's files in miniature, laid out as they are distributed."""

import json

import tiny

# Item i shows tiny.PAIRS[i]. No sentence is in two splits.
SPLITS = {"train": range(20), "val": range(20, 24), "test": range(24, 28)}
ITEMS = [(split, i) for split, items in SPLITS.items() for i in items]


def english(items):
    return [tiny.PAIRS[i][0] for i in items]


def save(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, list) and isinstance(content[0], str):
        path.write_text("\n".join(content) + "\n", "utf-8")
    else:
        path.write_text(json.dumps(content), "utf-8")


def media(path, seed):
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".mp4":
        tiny.video(path, frames=2 + seed)
    else:
        tiny.picture(seed).save(path)


def flickr8k(folder):
    for split, items in SPLITS.items():
        save(folder / f"flickr8k{split}.txt", [f"{i}_ab" for i in items])
    for name, column in (("enc.caption", 0), ("zhb.caption", 1), ("zhmtest.captions", 1)):
        items = SPLITS["test"] if "test" in name else range(28)
        lines = [
            f"{i}_ab.jpg#{name[:3]}#{n} {tiny.PAIRS[i][column]}" for i in items for n in (0, 1)
        ]
        save(folder / f"flickr8k{name}.txt", lines)
    save(
        folder / "flickr8kzhc.caption.txt", [f"{i}_ab.jpg#zhc#0 动物在外面玩。" for i in range(28)]
    )
    for _, i in ITEMS:
        media(folder / f"images/{i}_ab.jpg", i)


def multi30k(folder):
    for split, items in SPLITS.items():
        save(folder / f"{split}.images", [f"{100 + i}.jpg" for i in items])
        save(folder / f"{split}.en", english(items))
        save(folder / f"{split}.de", [f"Ein Tier steht an Ort {i}." for i in items])
        save(folder / f"{split}.fr", [f"Un animal est à l'endroit {i}." for i in items])
        for n in range(1, 6) if split != "train" else ():
            save(folder / f"{split}.{n}.de", [f"Blick {n} auf Ort {i}." for i in items])
    for _, i in ITEMS:
        media(folder / f"images/{100 + i}.jpg", i)


def coco(folder):
    images = []
    for split, i in ITEMS:
        source = "train2014" if i < 15 else "val2014"
        name = f"COCO_{source}_{i:012}.jpg"
        image = {"filepath": source, "filename": name, "imgid": 900 + i, "cocoid": i}
        images.append(image | _karpathy("restval" if 15 <= i < 20 else split, i))
        media(folder / source / name, i)
    save(folder / "dataset_coco.json", {"images": images, "dataset": "coco"})


def flickr30k(folder):
    images = [{"filename": f"{100 + i}.jpg", "imgid": i} | _karpathy(s, i) for s, i in ITEMS]
    save(folder / "dataset_flickr30k.json", {"images": images, "dataset": "flickr30k"})
    for _, i in ITEMS:
        media(folder / f"flickr30k-images/{100 + i}.jpg", i)


def _karpathy(split, i):
    raw = tiny.PAIRS[i][0]
    return {"split": split, "sentences": [{"raw": raw, "tokens": raw.lower().split()}]}


def msrvtt(folder):
    """The official pair of files, and their two folders."""
    for name, videos in (("train_val", "TrainValVideo"), ("test", "TestVideo")):
        items = [(split, i) for split, i in ITEMS if split in name]
        content = {
            "info": {},
            "videos": [
                {"id": i, "video_id": f"video{i}", "split": split.replace("val", "validate")}
                for split, i in items
            ],
            "sentences": [
                {"sen_id": i, "video_id": f"video{i}", "caption": tiny.PAIRS[i][0]}
                for _, i in items
            ],
        }
        save(folder / f"{name}_videodatainfo.json", content)
        for _, i in items:
            media(folder / videos / f"video{i}.mp4", i)


def msrvtt_cn(folder):
    msrvtt(folder)
    for name, tag, column in (("", "enc", 0), ("_google_enc2zh", "enc2zh", 1)):
        lines = [f"video{i}#{tag}#0 {tiny.PAIRS[i][column]}" for i in range(28)]
        save(folder / f"msrvtt10kcntrain{name}.caption.txt", lines)


def vatex(folder, held_out=8):
    """The clips of all but the first few held-out items are empty files."""
    for name, items in (("training", range(20)), ("validation", range(20, 20 + held_out))):
        clips = [
            {
                "videoID": f"-Ab_{i}_000010_000020",
                "enCap": ["Something else happens."] * 5 + [tiny.PAIRS[i % 48][0]] * 5,
                "chCap": ["发生了别的事。"] * 5 + [tiny.PAIRS[i % 48][1]] * 5,
            }
            for i in items
        ]
        save(folder / f"vatex_{name}_v1.0.json", clips)
        for i, clip in zip(items, clips, strict=True):
            path = folder / f"videos/{clip['videoID']}.mp4"
            media(path, i) if i < 28 else path.touch()
