import pytest
from hypothesis import given
from hypothesis import strategies as st

import topicplate as tp
from topicplate.files import read_text

FRENCH = "Le café était déjà fermé, et les élèves sont allés à la bibliothèque près du château.\n"
GERMAN = "Die Schüler müssen früh aufstehen, weil die Straßenbahn nur selten fährt.\n"
POLISH = "Wczoraj wieczorem pojechaliśmy pociągiem do Łodzi, żeby odwiedzić naszą babcię.\n"
RUSSIAN = "Вчера вечером мы долго гуляли по городу и говорили о новой книге.\n"
TURKISH = "Öğrenciler sabah erkenden okula gidiyor ve akşam dışarıda oyun oynuyorlar.\n"
SAVED = {
    "cp1252": FRENCH,
    "mac-roman": FRENCH,
    "cp850": GERMAN,
    "cp1250": POLISH,
    "iso8859-2": POLISH,
    "cp1251": RUSSIAN,
    "cp866": RUSSIAN,
    "koi8-r": RUSSIAN,
    "cp1254": TURKISH,
    "utf-16-le": TURKISH,
    "utf-32": RUSSIAN,
}


@pytest.mark.parametrize("encoding", SAVED)
@pytest.mark.parametrize("lines", [1, 50])
def test_code_pages_are_told_apart(save, encoding, lines):
    text = SAVED[encoding] * lines
    assert read_text(save("a.txt", text.encode(encoding))) == text


@given(st.sampled_from([FRENCH, POLISH, RUSSIAN, "It’s plain English.\n"]), st.data())
def test_a_damaged_byte_in_utf8_is_found_by_its_line(tmp_path_factory, text, data):
    lines = [text.encode()] * data.draw(st.integers(2, 80))
    line = data.draw(st.integers(0, len(lines)))
    lines.insert(line, b"bad %c byte\n" % data.draw(st.integers(0x80, 0xFF)))
    (path := tmp_path_factory.getbasetemp() / "damaged.txt").write_bytes(b"".join(lines))
    with pytest.raises(tp.InputError, match=rf"line {line + 1}: not utf-8.*--encoding"):
        read_text(path)


def test_accents_count_however_far_into_the_file(save):
    plain = "plain words on a line\n" * 100_000
    assert read_text(save("a.txt", plain + GERMAN)) == plain + GERMAN
    with pytest.raises(tp.InputError, match="line 1: not utf-8"):
        read_text(save("a.txt", b"caf\xe9\n" + (plain + GERMAN).encode()))


def test_too_little_evidence_for_a_rare_code_page_is_refused(save):
    path = save("a.csv", "id,name\n1,Agnès\n".encode("mac-roman"))
    with pytest.raises(tp.InputError, match=r"line 2: cannot tell the encoding.*--encoding"):
        read_text(path)
    assert "Agnès" in read_text(path, "mac-roman")
    assert read_text(save("stop.txt", "für\nüber\n".encode("cp1252"))) == "für\nüber\n"
