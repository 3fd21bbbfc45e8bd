"""Any table, as a header and rows of raw cells."""

import pytest

from multicap import UserError, storage
from multicap.entries import CorpusParams
from multicap.reading.corpus import read_corpus
from multicap.reading.table import Dialect
from multicap.reading.tables import read_table


def test_a_table_keeps_its_cells_dialect_and_title(write):
    text = '\ufeffStock;;\r\n;;\r\nRef;Maker;Note\r\n007; Acme ;"a;\r\nb"\r\n;;\r\n8;Zed\r\n'
    table = read_table(write("a.csv", text))
    assert table.dialect == Dialect(";", "\r\n", bom=True)
    assert [record.cells for record in table.above] == [["Stock", "", ""], ["", "", ""]]
    assert (table.header, len(table.records)) == (["Ref", "Maker", "Note"], 3)
    assert [row[:2] for row in table.rows()] == [
        (4, ["007", " Acme ", "a;\r\nb"]),
        (7, ["8", "Zed", ""]),
    ]
    assert [table.find(name) for name in ("MAKER", "3", 1, "colour", 4)] == [1, 2, 0, None, None]
    with pytest.raises(UserError, match=r"(?s)no column 'colour'.*2  Maker: Acme"):
        table.column("colour")


def test_each_sentence_has_its_rows_facts(write):
    path = write("a.csv", "Brand,title\nAcme,An Acme hat. It is red.\nZed,\n,A cap.\n")
    entry = {"path": str(path), "source": "en", "column": "title", "facts": ["brand"]}
    assert read_corpus(CorpusParams(**entry)).facts == {"brand": ["Acme", ""]}
    split = read_corpus(CorpusParams(**entry, split_sentences=True))
    assert split.facts == {"brand": ["Acme", "Acme", ""]}


def test_a_stored_corpus_gives_its_facts_again(tmp_path):
    path, sentences = (
        tmp_path / "targets.json",
        {"en": ["A hat.", "A cap."], "de": ["Ein Hut.", ""]},
    )
    storage.save(path, "targets", sentences=sentences, facts={"Brand": ["Acme", ""]})
    corpus = read_corpus(CorpusParams(path=str(path), source="en", facts=["Brand"]))
    assert (corpus.targets, corpus.facts) == (sentences, {"Brand": ["Acme", ""]})
