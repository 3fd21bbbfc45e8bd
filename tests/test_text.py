import json
import random

import pytest
from imports import ROOT

from multicap import UserError
from multicap.entries import CorpusParams
from multicap.languages import language, tidy
from multicap.reading.corpus import read_corpus
from multicap.text.concepts import extract_concepts
from multicap.text.vocabulary import Vocabulary, build_vocabulary
from multicap.text.words import plain_words

ENGLISH, MULTILINGUAL = "google-bert/bert-base-uncased", "google-bert/bert-base-multilingual-cased"
WRITTEN = {
    "en": ['A man\'s T-shirt says "NYC" (in 3.5-inch letters).', "The dogs' bowls aren't full."],
    "fr": ["L'homme dit : « où est l’œuf ? »"],
    "de": ["Zwei Männer überqueren die Fußgängerbrücke."],
    "zh": ["一个穿T恤的男孩在蹦床上跳跃，旁边有2只鹦鹉。"],
    "ko": ["개가 공원에서 뛰고 있다."],
    "th": ["สุนัขวิ่งอยู่ในสวน"],
}


def round_trip(vocabulary, sentences, lang):
    return [vocabulary.decode(ids, lang) for ids in vocabulary.encode(sentences, lang)]


@pytest.mark.parametrize("name", [ENGLISH, MULTILINGUAL, "words", "learnt"])
def test_captions_read_as_they_were_written(name, tmp_path):
    build_vocabulary(name, WRITTEN, list(WRITTEN)).save(tmp_path / "vocabulary.json")
    vocabulary = Vocabulary.load(tmp_path / "vocabulary.json")
    for lang, sentences in WRITTEN.items():
        assert round_trip(vocabulary, sentences, lang) == sentences


def test_the_pieces_are_berts_and_only_those_in_use():
    vocabulary = build_vocabulary(ENGLISH, {"en": ["a snowboarder jumps."]}, ["en"])
    assert vocabulary.pieces == ["", " a", " jumps", " snow", ".", "board", "er"]


@pytest.mark.parametrize("name", [MULTILINGUAL, "learnt"])
def test_the_starter_is_whole_and_round_trips(name):
    corpus = read_corpus(CorpusParams(path=str(ROOT / "data/starter/corpus.tsv"), source="en"))
    assert len(set(corpus.source)) == 1200
    vocabulary = build_vocabulary(name, corpus.targets, ["en", "zh", "de", "fr"])
    assert vocabulary.pieces == build_vocabulary(name, corpus.targets, [*corpus.targets]).pieces
    for lang, sentences in corpus.targets.items():
        assert all(sentences)
        assert round_trip(vocabulary, sentences, lang) == sentences


@pytest.mark.parametrize("learnt", [False, True])
def test_random_text_loses_no_character(bert, learnt):
    rng = random.Random(0)
    alphabet = "ab Zé狗。'-,😀\u0301\u200b한"
    sentences = ["".join(rng.choices(alphabet, k=rng.randint(1, 20))) for _ in range(300)]
    vocabulary = build_vocabulary("learnt" if learnt else str(bert), {"de": sentences}, ["de"])
    assert round_trip(vocabulary, sentences, "de") == [tidy(text, "de") for text in sentences]


@pytest.mark.parametrize(
    ("lang", "tokenized", "written"),
    [
        ("en", "A man 's dog , wet , does n't sit .", "A man's dog, wet, doesn't sit."),
        ("en", 'A " no entry " sign ( red ) and a .22', 'A "no entry" sign (red) and a .22'),
        ("zh", "一个 穿 T 恤 的 男孩 。", "一个穿T恤的男孩。"),
        ("fr", "Quel chien !", "Quel chien !"),
    ],
)
def test_tokenized_text_is_put_back_together(lang, tokenized, written):
    assert tidy(tokenized, lang) == written


def test_a_language_that_the_corpus_lacks_is_named(bert):
    with pytest.raises(UserError, match="include de, but its corpus has only: en"):
        build_vocabulary(str(bert), {"en": ["A dog."]}, ["en", "de"])


def test_language_codes_are_standardized_or_refused():
    assert [language(code) for code in ("ZH", "deu", "pt_br")] == ["zh", "de", "pt-BR"]
    with pytest.raises(UserError, match="Unknown language 'cn'"):
        language("cn")


def test_concepts_are_the_commonest_lower_cased_noun_chunks():
    sentences = ["A young girl holds a ball."] * 2 + ["The dog chases a ball."]
    assert extract_concepts(sentences, "en", 2, "en_core_web_sm") == ["a ball", "a young girl"]
    with pytest.raises(UserError, match="reads en, but the corpus's source is de"):
        extract_concepts(sentences, "de", 2, "en_core_web_sm")


@pytest.mark.parametrize(
    ("kind", "expected"),
    [("verb", ["holds", "chases"]), ("noun+verb", ["a ball", "a girl", "holds"])],
)
def test_concepts_may_be_verbs(kind, expected):
    sentences = ["A girl holds a ball."] * 2 + ["The dog chases a ball."]
    assert extract_concepts(sentences, "en", 3, "en_core_web_sm", kind) == expected


def test_a_vocabulary_of_words_spells_out_the_rare_ones():
    texts = {
        "en": ["A dog's ball."] * 5 + ["A cat."],
        "zh": ["一只狗在草地上。"] * 5 + ["草地猫咪"],
    }
    vocabulary = build_vocabulary("words", texts, ["en", "zh"])
    found = {
        lang: [
            "|".join(vocabulary.pieces[i] for i in ids) for ids in vocabulary.encode(own[4:], lang)
        ]
        for lang, own in texts.items()
    }
    assert found == {
        "en": [" A| dog|'|s| ball|.", " A| |c|a|t|."],
        "zh": ["一只|狗|在|草地|上|。", "草地|猫|咪"],
    }


def test_words_counts_every_use_and_classes_each_word_per_language(cli, write):
    rows = ["A black dog is running .,黑色的狗在奔跑。"] * 30 + [
        "The man holds the Dog.,男人抱着狗"
    ]
    output = cli("words", write("a.csv", "\n".join(["en,zh", *rows])), "--json", "--top", "2")[1]
    found = json.loads(output)
    assert found["en"] == {
        "nouns": {"dog": 31, "man": 1},
        "verbs": {"running": 30, "holds": 1},
        "adjectives": {"black": 30},
    }
    assert found["zh"]["nouns"] == {"狗": 31, "男人": 1}
    assert (found["zh"]["verbs"]["奔跑"], found["zh"]["adjectives"]) == (30, {"黑色": 30})


@pytest.mark.parametrize(
    ("lang", "words"),
    [("zh", "一只 棕色 的 狗 在 草地 上 奔跑 。"), ("ja", "茶色 い 犬 が ボール を 追 う 。")],
)
def test_learnt_pieces_are_words_and_not_phrases(lang, words):
    sentence = words.replace(" ", "")
    vocabulary = build_vocabulary("learnt", {lang: [sentence] * 5}, [lang])
    (ids,) = vocabulary.encode([sentence], lang)
    assert [vocabulary.pieces[index] for index in ids] == words.split()


def test_a_script_that_the_vocabulary_lacks_is_reported(bert, capsys):
    build_vocabulary(str(bert), {"en": ["A red dog.", ""], "th": ["สุนัข สีแดง"]}, ["en", "th"])
    (warning,) = capsys.readouterr().err.splitlines()
    assert "lacks 100% of the th text" in warning


@pytest.mark.parametrize(
    ("lang", "text", "words"),
    [
        ("tr", "İki IRMAK, Işıklı bir yolda.", "iki ırmak ışıklı bir yolda"),
        ("de", "In İzmir", "in izmir"),
        ("ar", "كَلْبٌ يركـــض، في الحديقة؟", "كلب يركض في الحديقة"),
        ("hi", "एक कुत्ता सीढ़ियों पर है।", "एक कुत्ता सीढ़ियों पर है"),
    ],
)
def test_words_are_split_and_lowered_as_the_language_has_it(lang, text, words):
    assert plain_words([text], lang) == [words]
