"""Each backbone against its library's stock model."""

import json
import os
import random
import shutil
from functools import cache
from importlib.metadata import distribution

import numpy as np
import open_clip
import pytest
import tiny
import torch
import transformers
from PIL import Image
from torch.nn import functional as F

from multicap import UserError, hardware
from multicap.encoding.backbone import check_fit, load_backbone
from multicap.encoding.cache import EmbeddingCache
from multicap.encoding.embed_text import embed_sentences
from multicap.encoding.windows import in_windows
from multicap.hardware import detect_hardware
from multicap.storage import text_hash

SENTENCES = ["A red dog.", "a black cat stands in the garden", "the " * 90]
PICTURES = [tiny.picture(0), tiny.picture(1, (30, 70))]
DEFAULT = "google/siglip-base-patch16-224"


def encode(backbone, sentences=SENTENCES, pictures=PICTURES):
    return backbone.encode_text(sentences), backbone.encode_images(backbone.prepare(pictures))


def stock_transformers(name, sentences=SENTENCES, pictures=PICTURES):
    model = transformers.AutoModel.from_pretrained(name)
    window = model.config.text_config.max_position_embeddings
    ids = transformers.AutoTokenizer.from_pretrained(name, padding_side="right")(
        sentences, padding="max_length", max_length=window, truncation=True, return_tensors="pt"
    )["input_ids"]
    pixels = transformers.AutoImageProcessor.from_pretrained(name)(pictures, return_tensors="pt")
    with torch.inference_mode():
        return (
            model.get_text_features(input_ids=ids).pooler_output,
            model.get_image_features(**pixels).pooler_output,
        )


def assert_alike(ours, stock, cosine=0.99999):
    for one, other in zip(ours, stock, strict=True):
        assert F.cosine_similarity(one.float().cpu(), other).min() > cosine


@pytest.mark.parametrize("kind", ["clip", "siglip", "siglip2"])
def test_transformers_towers_equal_the_stock_model(kind, tmp_path, monkeypatch):
    folder = str(tiny.backbone(tmp_path, kind))
    stock = stock_transformers(folder)
    assert_alike(encode(load_backbone(folder)), stock)
    assert_alike([load_backbone(folder).encode_text(SENTENCES[:1])], [stock[0][:1]])
    monkeypatch.setenv("MULTICAP_PRECISION", "bfloat16")
    assert_alike(encode(load_backbone(folder)), stock, 0.999)


def test_open_clip_without_padding_equals_the_stock_model(tmp_path):
    name = f"local-dir:{tiny.open_clip_backbone(tmp_path)}"
    model, transform = open_clip.create_model_from_pretrained(name)
    with torch.inference_mode():
        text = model.eval().encode_text(open_clip.get_tokenizer(name)(SENTENCES))
        images = model.encode_image(torch.stack([transform(picture) for picture in PICTURES]))
    backbone = load_backbone(f"open_clip:{name}")
    assert_alike(encode(backbone, SENTENCES[:2]), (text[:2], images))
    assert_alike([backbone.encode_text(SENTENCES)], [text])


def test_the_real_backbone_equals_the_stock_model_and_knows_a_cat_from_a_coffee():
    data = distribution("scikit-image").locate_file("skimage/data")
    pictures = [Image.open(data / name).convert("RGB") for name in ("chelsea.png", "coffee.png")]
    sentences = ["A close-up of a cat.", "A cup of coffee."]
    backbone = load_backbone(DEFAULT)
    text, images = encode(backbone, sentences, pictures)
    assert_alike((text, images), stock_transformers(DEFAULT, sentences, pictures))
    assert (F.normalize(images) @ F.normalize(text).T).argmax(dim=1).tolist() == [0, 1]
    assert backbone.provenance.identity == f"{DEFAULT}@{backbone.provenance.revision}"
    assert len(backbone.provenance.revision) == 40


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("open_clip:ViT-B-16:openai", "use open_clip:ViT-B-16-quickgelu:openai"),
        ("open_clip:ViT-B-16-quickgelu", "Its tags are: openai"),
        ("../no/such/folder", "Cannot load the pretrained model"),
    ],
)
def test_a_wrong_name_gets_the_right_one(name, message):
    with pytest.raises(UserError, match=message):
        load_backbone(name)


@pytest.mark.parametrize(("library", "window"), [("transformers", 15), ("open_clip", 75)])
def test_all_of_a_long_row_counts_and_only_its_old_vector_goes(library, window, siglip, tmp_path):
    name = str(siglip)
    if library == "open_clip":
        name = f"open_clip:local-dir:{tiny.open_clip_backbone(tmp_path)}"
    backbone = load_backbone(name)
    dogs, cats = (" ".join([word] * (window - 1)) + "." for word in ("dog", "cat"))
    rows = {"full": dogs, "one more": f"a {dogs}", "long": f"{dogs} {cats}"}
    old = np.full((1, backbone.encode_text([dogs]).shape[1]), 0.25)
    EmbeddingCache(f"{backbone.provenance.identity} text/1").put(
        {text_hash(t): old for t in rows.values()}
    )
    vectors = embed_sentences(backbone, rows).vectors
    assert (vectors == old).all(axis=1).tolist() == [True, False, False]
    mean = F.normalize(F.normalize(backbone.encode_text([dogs, cats])).mean(0), dim=0)
    np.testing.assert_allclose(vectors[2], mean, atol=1e-3)


def test_windows_fit_and_hold_the_whole_text_in_any_script(siglip):
    backbone, choose = load_backbone(str(siglip)), random.Random(0)
    pieces = ["dog ", "a", "cat. ", "狗", "。", ", ", "\n", " " * 40]
    texts = ["".join(choose.choices(pieces, k=choose.randrange(300))) for _ in range(40)]
    for text, parts in zip(texts, in_windows(backbone, texts), strict=True):
        assert all(backbone.fits(parts))
        assert "".join("".join(parts).split()) == "".join(text.split())


def test_vectors_that_were_padded_on_the_left_are_made_again(tmp_path):
    backbone = load_backbone(str(tiny.backbone(tmp_path, "siglip2")))
    EmbeddingCache(f"{backbone.provenance.identity} text/1").put(
        {text_hash("a dog"): np.ones((1, 32))}
    )
    found = embed_sentences(backbone, {"a": "a dog"}).vectors
    np.testing.assert_allclose(found, F.normalize(backbone.encode_text(["a dog"])), atol=1e-3)


def test_a_foreign_source_is_reported(siglip, capsys):
    for lang in ("en", "de"):
        check_fit(load_backbone(str(siglip)), lang)
        assert ("seems to read English only" in capsys.readouterr().err) == (lang == "de")


def test_another_kind_of_model_is_refused(write):
    folder = write("bert/config.json", '{"model_type": "bert"}').parent
    with pytest.raises(UserError, match="use one of: clip, siglip"):
        load_backbone(str(folder))


@pytest.mark.parametrize("variable", ["MULTICAP_DEVICE", "MULTICAP_PRECISION"])
def test_an_unknown_device_or_precision_is_refused(variable, monkeypatch):
    monkeypatch.setenv(variable, "fast")
    with pytest.raises(UserError, match=variable):
        detect_hardware()


@pytest.mark.parametrize(("native", "dtype"), [(True, torch.bfloat16), (False, torch.float32)])
def test_a_cpu_gets_bfloat16_only_with_the_instructions_for_it(native, dtype, monkeypatch):
    monkeypatch.delenv("MULTICAP_PRECISION")
    monkeypatch.setenv("MULTICAP_DEVICE", "cpu")
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: native)
    assert detect_hardware().dtype == dtype


def test_without_torchs_private_check_a_cpu_gets_float32(monkeypatch):
    monkeypatch.delenv("MULTICAP_PRECISION")
    monkeypatch.setenv("MULTICAP_DEVICE", "cpu")
    monkeypatch.delattr(torch.cpu, "_is_avx512_bf16_supported")
    assert detect_hardware().dtype == torch.float32


@pytest.fixture
def machine(monkeypatch):
    """Chooses the device afresh, for this test and after it."""
    monkeypatch.delenv("MULTICAP_DEVICE", raising=False)
    monkeypatch.setattr(hardware, "_best_device", cache(hardware._best_device.__wrapped__))
    return monkeypatch


def test_a_gpu_that_torch_has_no_code_for_gives_way_to_the_cpu(machine, capsys):
    def ones(*size, device):
        if device == "cuda":
            raise RuntimeError("CUDA error: no kernel image is available\nMore.")
        return torch.full(size, 1.0)

    machine.setattr(torch.cuda, "is_available", lambda: True)
    machine.setattr(torch, "ones", ones)
    assert [detect_hardware().device.type for _ in range(2)] == ["cpu", "cpu"]
    assert capsys.readouterr().err.count("no kernel image") == 1
    machine.setenv("MULTICAP_DEVICE", "cuda")
    with pytest.raises(UserError, match="no kernel image"):
        detect_hardware()


def test_mps_is_not_used_with_a_torch_whose_attention_is_wrong_there(machine, capsys):
    machine.setattr(torch.cuda, "is_available", lambda: False)
    machine.setattr(torch.backends.mps, "is_available", lambda: True)
    machine.setattr(torch, "__version__", type(torch.__version__)("2.9.1"))
    assert detect_hardware().device.type == "cpu"
    assert "Upgrade torch" in capsys.readouterr().err


@pytest.mark.parametrize("library", ["transformers", "open_clip"])
@pytest.mark.parametrize("cut", ["*.safetensors", "*config.json"])
def test_a_file_that_is_cut_short_is_named_as_damaged(library, cut, siglip, tmp_path):
    if library == "open_clip":
        name = f"open_clip:local-dir:{tiny.open_clip_backbone(tmp_path)}"
    else:
        name = str(shutil.copytree(siglip, tmp_path, dirs_exist_ok=True))
    for file in tmp_path.glob(cut):
        os.truncate(file, file.stat().st_size // 2)
    with pytest.raises(UserError, match="damaged or cut short"):
        encode(load_backbone(name))


def with_nllbs_tokenizer(tmp_path, **options):
    letters = ["<s>", "<pad>", "</s>", "<unk>", *"▁abct."]
    tokenizer = transformers.NllbTokenizer(vocab={c: i for i, c in enumerate(letters)}, merges=[])
    tokenizer.save_pretrained(tiny.open_clip_backbone(tmp_path))
    config = json.loads((path := tmp_path / "open_clip_config.json").read_text())
    config["model_cfg"]["text_cfg"] |= {"hf_tokenizer_name": "some/nllb", "pool_type": "first"}
    config["model_cfg"]["text_cfg"] |= options
    path.write_text(json.dumps(config))
    return tokenizer


def test_a_class_token_at_the_end_does_not_hide_a_long_row(tmp_path):
    with_nllbs_tokenizer(tmp_path, tokenizer_mode="clips")  # of 77 tokens, a space and 3 marks
    backbone = load_backbone(f"open_clip:local-dir:{tmp_path}")
    assert backbone.fits(["a" * 73, "a" * 74]) == [True, False]


def test_nllb_is_told_the_language_of_the_sentences(tmp_path):
    tokenizer = with_nllbs_tokenizer(tmp_path)

    def marked_as(lang):
        backbone = load_backbone(f"open_clip:local-dir:{tmp_path}", lang=lang)
        return tokenizer.convert_ids_to_tokens(int(backbone._tokenizer(["a cat"])[0, 0]))

    found = [marked_as(lang) for lang in ("en", "de", "zh-TW", "ko", "ar")]
    assert found == ["eng_Latn", "deu_Latn", "zho_Hant", "kor_Hang", "arb_Arab"]
    backbones = [load_backbone(f"open_clip:local-dir:{tmp_path}", lang=x) for x in ("en", "de")]
    english, german = (embed_sentences(backbone, {"a": "a cat"}) for backbone in backbones)
    assert english.space.endswith(" text/1")  # as before it was told
    assert (english.vectors != german.vectors).any()
    with pytest.raises(UserError, match="does not know the language la"):
        marked_as("la")
