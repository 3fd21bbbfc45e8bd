"""The translate stage's files and its translators of transformers."""

import json
from pathlib import Path

import pytest
import sentencepiece
import torch
import transformers

from multicap import UserError, storage
from multicap.entries import NO_FILE, CorpusParams, TranslationParams
from multicap.reading.corpus import read_corpus
from multicap.translation import seq2seq
from multicap.translation.translate import check_translator, translate_file

T5 = "google-t5/t5-small"


@pytest.fixture
def translate(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(path, **options):
        output = "data/translations/new.json"
        entry = {"input": str(path), "output": output, "source": "en", "target": "de"}
        translate_file(TranslationParams(**entry | {"name": T5, "folder": NO_FILE} | options))
        return tmp_path / output

    return run


def test_a_corpus_gains_a_language_and_keeps_its_others_and_their_alignment(translate, write):
    table = "en,fr\nA very large brown dog runs.,Un chien.\n,Rien.\nA cat.,\nA cat.,Un chat.\n"
    output = translate(write("corpus.csv", table))
    corpus = read_corpus(CorpusParams(path=str(output), source="en")).targets
    assert corpus["fr"] == ["Un chien.", "", "Un chat."]
    assert "Hund" in corpus["de"][0]
    assert corpus["de"][1:] == ["Eine Katze."] * 2


def test_captions_with_ids_keep_them(translate, write):
    results = [{"image_id": 7, "caption": "A cat."}, {"image_id": "b", "caption": ""}]
    output = translate(write("results.json", json.dumps(results)), target="fr")
    assert json.loads(output.read_bytes()) == [
        {"image_id": 7, "caption": "Un chat."},
        {"image_id": "b", "caption": ""},
    ]


def test_the_output_cannot_be_a_file_of_the_users(translate, write):
    with pytest.raises(ValueError, match="use data/translations/"):
        translate(write("a.txt", "A cat."), output="data/translations/../../a.json")


def test_a_model_that_is_no_translator_is_named(translate, write, siglip):
    with pytest.raises(UserError, match="is no translator"):
        translate(write("a.txt", "A cat."), name=None, folder=str(siglip))


def test_a_multilingual_translator_is_told_both_languages(translate, write, tmp_path, monkeypatch):
    letters = ["<s>", "<pad>", "</s>", "<unk>", *"▁abct."]
    tokenizer = transformers.NllbTokenizer(vocab={c: i for i, c in enumerate(letters)}, merges=[])
    sizes = {"d_model": 16, "encoder_layers": 1, "decoder_layers": 1}
    sizes |= {"encoder_ffn_dim": 16, "decoder_ffn_dim": 16, "vocab_size": len(tokenizer)}
    torch.manual_seed(0)
    model = transformers.M2M100ForConditionalGeneration(transformers.M2M100Config(**sizes))
    for part in (tokenizer, model):
        part.save_pretrained(tmp_path / "nllb")
    options = {"name": None, "folder": str(tmp_path / "nllb")}
    with pytest.raises(UserError, match="has no language 'en'"):
        translate(write("a.txt", "a cat."), **options)

    generate, seen = type(model).generate, []

    def watched(self, **inputs):
        output = generate(self, **inputs)
        seen.extend(tokenizer.convert_ids_to_tokens([inputs["input_ids"][0, 0], output[0, 1]]))
        return torch.tensor([tokenizer("cab")["input_ids"]])

    monkeypatch.setattr(type(model), "generate", watched)
    translate(write("a.txt", "a cat."), codes=["fra_Latn", "deu_Latn"], **options)
    assert seen == ["fra_Latn", "deu_Latn"]


def test_a_sentence_past_the_limit_is_refused(translate, write):
    with pytest.raises(UserError, match=r"takes 256 tokens, and 'A dog runs.*split_sentences"):
        translate(write("a.txt", "A cat.\nA dog runs" + " and runs" * 200))


@pytest.mark.parametrize("beam_size", [1, 2])
def test_a_translation_that_is_cut_off_is_left_blank(beam_size, translate, write, monkeypatch):
    generate = transformers.T5ForConditionalGeneration.generate
    every = torch.arange(32_100)

    def endless_dog(self, **inputs):
        """The second sentence is never allowed to end."""
        words = [*range(1_000, 1_010)]
        options = {"prefix_allowed_tokens_fn": lambda row, _: words if row else every}
        return generate(self, **inputs, **options)

    monkeypatch.setattr(transformers.T5ForConditionalGeneration, "generate", endless_dog)
    output = translate(write("a.txt", "A cat.\nA big dog."), beam_size=beam_size)
    assert json.loads(output.read_bytes())["sentences"]["de"] == ["Eine Katze.", ""]


def test_languages_are_checked_without_the_weights(tmp_path):
    for part in (transformers.AutoConfig, transformers.AutoTokenizer):
        part.from_pretrained(T5).save_pretrained(tmp_path)
    entry = {"input": "a.txt", "output": "data/translations/a.json", "source": "en", "name": None}
    check_translator(TranslationParams(**entry, folder=str(tmp_path), target="de"))
    with pytest.raises(UserError, match="does not translate en to zh; it knows: en to de"):
        check_translator(TranslationParams(**entry, folder=str(tmp_path), target="zh"))


def test_init_adds_a_language_by_translation(init, write):
    write("text.txt", "A dog runs.\n")
    params = init("--corpus", "text.txt", "--translate", "DE", T5)
    model, entry = params.models["plus"], params.translations["translated"]
    assert (model.languages, params.corpora[model.corpus].path) == (["en", "de"], entry.output)
    assert (entry.input, entry.name) == ("data/corpora/own/targets.json", T5)
    assert len(entry.revision) == 40


def test_a_stopped_translation_goes_on_where_it_was(translate, write, monkeypatch, capsys):
    asked = []

    def two_and_stop(_, sentences):
        asked.append(sentences)
        yield {sentence: sentence.upper() for sentence in sentences[:2]}
        if sentences[2:]:
            raise KeyboardInterrupt

    monkeypatch.setattr("multicap.translation.translate.SAVE_EVERY", 0)
    monkeypatch.setattr(seq2seq.Seq2Seq, "__call__", two_and_stop)
    path = write("a.txt", "A cat.\nA dog.\nA bus.")
    for beam_size in (1, 2):  # another setting starts over
        with pytest.raises(KeyboardInterrupt):
            translate(path, beam_size=beam_size)
    output = translate(path, beam_size=2)
    assert [len(sentences) for sentences in asked] == [3, 3, 1]
    assert json.loads(output.read_bytes())["sentences"]["de"] == ["A CAT.", "A DOG.", "A BUS."]
    assert "Resuming after 2 sentences" in capsys.readouterr().err
    assert not list(Path("data/checkpoints").iterdir())


@pytest.fixture
def marian(translate, write, tmp_path, monkeypatch):
    """Translates with a tiny Marian model, and returns the first token that it was given."""

    def run(reads, writes, known, **options):
        folder = tmp_path / "marian"
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(["a cat"]),
            model_prefix=tmp_path / "pieces",
            model_type="char",
            minloglevel=2,
        )
        tokens = ["</s>", "<unk>", "<pad>", *"▁act", *(f">>{code}<<" for code in known.split())]
        vocabulary = write("vocab.json", json.dumps({t: n for n, t in enumerate(tokens)}))
        files = [str(tmp_path / "pieces.model")] * 2 + [str(vocabulary)]
        transformers.MarianTokenizer(*files, source_lang=reads, target_lang=writes).save_pretrained(
            folder
        )
        sizes = {"d_model": 16, "encoder_layers": 1, "decoder_layers": 1, "vocab_size": len(tokens)}
        config = transformers.MarianConfig(**sizes, pad_token_id=2, decoder_start_token_id=2)
        transformers.MarianMTModel(config).save_pretrained(folder)
        given = []

        def echo(_, input_ids, **__):
            given.append(tokens[input_ids[0, 0]])
            return input_ids

        monkeypatch.setattr(transformers.MarianMTModel, "generate", echo)
        translate(write("a.txt", "a cat"), name=None, folder=str(folder), **options)
        return given[0]

    return run


@pytest.mark.filterwarnings("ignore:Recommended")
@pytest.mark.parametrize(
    ("model", "options", "first"),
    [
        (("en", "de", ""), {}, "▁"),
        (("eng", "zho", "cmn cmn_Hans cmn_Hant yue"), {"target": "zh"}, ">>cmn_Hans<<"),
        (("eng", "zho", "cmn cmn_Hans cmn_Hant yue"), {"target": "zh-TW"}, ">>cmn_Hant<<"),
        (("eng", "zho", "cmn yue"), {"target": "zh", "prefix": ">>yue<< "}, ">>yue<<"),
        (("en", "ROMANCE", "es fr fr_CA"), {"target": "fr"}, ">>fr<<"),
        (("mul", "gem", "deu nld"), {}, ">>deu<<"),
        (("en", "ro", ""), {"codes": ["en", "ro"]}, "▁"),
    ],
)
def test_marian_is_given_the_code_of_its_target(model, options, first, marian):
    assert marian(*model, **options) == first


@pytest.mark.filterwarnings("ignore:Recommended")
@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (("de", "en", ""), {}, "translates de to en, and not en to de"),
        (("eng", "fra", ""), {}, "translates eng to fra"),
        (("en", "ROMANCE", "es fr"), {}, "no target language de. Its codes are: es, fr"),
        (("en", "gem", "deu"), {"prefix": ">>de<< "}, "no target language >>de<<"),
    ],
)
def test_marian_is_not_asked_for_another_direction(model, options, message, marian):
    with pytest.raises(UserError, match=message):
        marian(*model, **options)


def test_facts_reach_a_translated_corpus(translate, tmp_path):
    source = tmp_path / "targets.json"
    storage.save(source, "targets", sentences={"en": ["A cat."]}, facts={"kind": ["cat"]})
    assert json.loads(translate(source).read_bytes())["facts"] == {"kind": ["cat"]}
