"""Real parts in miniature: seeded backbones, a corpus, pictures and videos."""

import json
from itertools import product

import av
import numpy as np
import torch
from PIL import Image
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors

COLOURS = {"red": "红色", "green": "绿色", "blue": "蓝色", "black": "黑色"}
ANIMALS = {"dog": "狗", "cat": "猫", "horse": "马", "bird": "鸟"}
PLACES = {"park": "公园", "street": "街道", "garden": "花园"}
PAIRS = [
    (f"A {colour} {animal} stands in the {place}.", f"一只{c}的{a}站在{p}里。")
    for (colour, c), (animal, a), (place, p) in product(
        COLOURS.items(), ANIMALS.items(), PLACES.items()
    )
]


def tokenizer():
    words = ["[PAD]", "[UNK]", *"abcdefghijklmnopqrstuvwxyz.0123456789", "stand", "##s", "in"]
    words += ["the", *COLOURS, *ANIMALS, *PLACES, "[END]"]
    made = Tokenizer(models.WordPiece({w: i for i, w in enumerate(words)}, unk_token="[UNK]"))
    made.normalizer = normalizers.BertNormalizer()
    made.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    made.post_processor = processors.TemplateProcessing(
        single="$A [END]", special_tokens=[("[END]", len(words) - 1)]
    )
    return made


def bert(folder):
    tokenizer().save(str(folder / "tokenizer.json"))
    return folder


def backbone(folder, kind, seed=0, alphabet="abcdefghijklmnopqrstuvwxyz."):
    import transformers as hf

    torch.manual_seed(seed)
    words = tokenizer()
    size = words.get_vocab_size()
    tower = {"hidden_size": 32, "intermediate_size": 64}
    tower |= {"num_hidden_layers": 2, "num_attention_heads": 2}
    text = tower | {"vocab_size": size, "max_position_embeddings": 16}
    text |= {"pad_token_id": 0, "bos_token_id": None, "eos_token_id": size - 1}
    vision = tower | {"image_size": 32, "patch_size": 8}
    if kind == "clip":
        model = hf.CLIPModel(
            hf.CLIPConfig(text_config=text, vision_config=vision, projection_dim=24)
        )
        processor = hf.CLIPImageProcessor(size={"shortest_edge": 32}, crop_size=32)
    elif kind == "siglip":
        model = hf.SiglipModel(hf.SiglipConfig(text_config=text, vision_config=vision))
        processor = hf.SiglipImageProcessor(size={"height": 32, "width": 32})
    else:
        vision = tower | {"num_patches": 16, "patch_size": 8}
        model = hf.Siglip2Model(hf.Siglip2Config(text_config=text, vision_config=vision))
        processor = hf.Siglip2ImageProcessor(patch_size=8, max_num_patches=16)
    model.save_pretrained(folder)
    processor.save_pretrained(folder)
    if kind == "siglip2":  # transformers gives this kind Gemma's tokenizer, whatever is saved
        letters = ["<pad>", "<eos>", "<bos>", "<unk>", "<mask>", "▁", *alphabet]
        saved = hf.Siglip2Tokenizer(vocab={c: i for i, c in enumerate(letters)}, merges=[])
    else:
        saved = hf.PreTrainedTokenizerFast(tokenizer_object=words, pad_token="[PAD]")
    saved.save_pretrained(folder)
    return folder


def open_clip_backbone(folder):
    import open_clip
    from safetensors.torch import save_file

    torch.manual_seed(0)
    config = {
        "embed_dim": 24,
        "vision_cfg": {"image_size": 32, "patch_size": 8, "width": 64, "layers": 1},
        "text_cfg": {"context_length": 77, "width": 32, "heads": 2, "layers": 2},
    }
    (folder / "open_clip_config.json").write_text(json.dumps({"model_cfg": config}))
    save_file(open_clip.CLIP(**config).state_dict(), folder / "open_clip_model.safetensors")
    return folder


def picture(seed, size=(48, 40)):
    blocks = np.random.default_rng(seed).integers(0, 256, (2, 2, 3), dtype=np.uint8)
    return Image.fromarray(blocks).resize(size, Image.Resampling.NEAREST)


def video(path, frames=32, codec="libx264"):
    """Frame i is grey at level 8 * i."""
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, rate=8)
        stream.width, stream.height, stream.pix_fmt = 96, 64, "yuv420p"
        for index in range(frames):
            grey = np.full((64, 96, 3), 8 * index, np.uint8)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(grey, format="rgb24")))
        container.mux(stream.encode())
    return path
