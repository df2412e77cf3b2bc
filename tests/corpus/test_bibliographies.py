import pytest

import topicplate as tp
from topicplate.corpus.chunks import read_chunks

RIS = """Provider: a library

TY  - JOUR
ID  - 11
T1  - Tides of the North Sea
AU  - Moe A
AU  - Sørli B
AB  - Water rises twice a day
and falls again.
PY  - 2019/05/01/
JO  - Ocean Notes
KW  - tide
moon
DO  - https://doi.org/10.1000/a1
ER  -

TY  - JOUR
ID  - 12
TI  - A short note
AU  - Moe A
Y1  - 2021
ER  -
"""
WOS = """FN Clarivate Analytics Web of Science
VR 1.0
PT J
AU Moe A
   Sørli B
TI Tides of the
   North Sea
SO Ocean Notes
DE tide;
   moon
ID WATER
AB Water rises twice a day
   and falls again.
CR Ek C, 1990, NATURE
   Ek C, 1991, NATURE
PY 2019
DI 10.1000/a1
UT 11
ER

PT J
AU Moe A
TI A short note
EA DEC 2021
UT 12
ER

EF
"""
MEDLINE = """
PMID- 11
DP  - 2019 May 1
TI  - Tides of the
      North Sea
AB  - Water rises twice a day
      and falls again.
FAU - Moe, Ada
AU  - Moe A
AU  - Sørli B
JT  - Ocean Notes
MH  - tide
MH  - moon
AID - S0001 [pii]
AID - 10.1000/a1 [doi]
SO  - Ocean Notes. 2019.

PMID- 12
DP  - 2021
TI  - A short note
AU  - Moe A
SO  - Letters. 2021.
"""
EXPORTS = {"a.ris": RIS, "a.ciw": WOS, "a.nbib": MEDLINE}
TEXTS = ("Tides of the North Sea\nWater rises twice a day and falls again.", "A short note")


@pytest.mark.parametrize("name", EXPORTS)
@pytest.mark.parametrize("as_windows", [False, True])
def test_an_export_gives_its_records(read, name, as_windows):
    content = EXPORTS[name]
    if as_windows:
        name, content = "export.txt", content.replace("\n", " \r\n").encode("utf-8-sig")
    corpus = read(name, content)
    assert (corpus.texts, corpus.ids) == (TEXTS, ("11", "12"))
    assert corpus.metadata.to_dict("list") == {
        "title": ["Tides of the North Sea", "A short note"],
        "year": [2019, 2021],
        "authors": ["Moe A; Sørli B", "Moe A"],
        "journal": ["Ocean Notes", ""],
        "keywords": ["tide; moon", ""],
        "doi": ["10.1000/a1", ""],
    }


@pytest.mark.parametrize("name", EXPORTS)
def test_exports_joined_end_to_end_are_read_in_chunks(save, name):
    path = save(name, EXPORTS[name].encode("utf-8-sig") * 2)
    assert [chunk.texts for chunk in read_chunks(path, chunk_size=2)] == [TEXTS, TEXTS]


@pytest.mark.parametrize("name", EXPORTS)
def test_a_truncated_export_is_refused(read, name):
    with pytest.raises(tp.InputError, match=rf"{name}, line \d+: .*truncated"):
        read(name, EXPORTS[name].partition(" note")[0])


def test_web_of_science_must_reach_its_last_line(read):
    with pytest.raises(tp.InputError, match="does not end with EF"):
        read("savedrecs.txt", WOS.removesuffix("EF\n"))


def test_a_folder_of_exports_does_not_pass_for_documents(save):
    with pytest.raises(tp.InputError, match=r"savedrecs\.txt is a bibliography"):
        tp.read_corpus(save("savedrecs.txt", WOS).parent)
