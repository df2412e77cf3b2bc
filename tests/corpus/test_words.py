"""Where words begin and end."""

import time

import numpy as np
import pandas as pd
import pytest
import regex
from hypothesis import given, settings
from hypothesis import strategies as st

import topicplate as tp
from topicplate.corpus.lookup import Lookup
from topicplate.corpus.text import Preprocessing
from topicplate.corpus.words import cut, cut_any_script


def words(text, stop_words=None, **options):
    corpus = tp.Corpus.from_texts([text], stop_words=stop_words, **options)
    return [corpus.vocabulary[word] for word in corpus.tokens.words]


@settings(max_examples=1000, derandomize=True)
@given(
    st.lists(st.sampled_from([*"aelLsStT9_''.. ,:;\"\n", "qu", "ll", "dell"])).map("".join)
    | st.text(st.characters(codec="ascii"))
)
def test_the_fast_path_for_ascii_finds_the_same_words(text):
    assert cut(text) == cut_any_script(text)


@settings(max_examples=300, derandomize=True)
@given(st.text("ábяאב물タワ7\u0301·״ -!", max_size=12).filter(lambda text: text[:1] != "\u0301"))
def test_words_lie_between_unicodes_boundaries(text):
    between = regex.split(r"(?wV1)\b", text)
    assert cut(text) == [piece for piece in between if piece[:1].isalnum()]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("сім'я сім’я сімʼя", "сім'я сім'я сім'я"),
        ("intel·ligent inteŀligent", "intel·ligent intel·ligent"),
        ("דו״ח דו\"ח ג׳ירפה צ'יפס", "דו״ח דו\"ח ג׳ירפה צ'יפס"),
        ("L’école d'art aujourd'hui dell'acqua", "école art aujourd'hui dell acqua"),
        ("the Queen's 'horses' O'Neill's won´t", "the queen horses o'neill won't"),
        ("rock'n'roll o'clock", "rock'n'roll o'clock"),
        ("_very_ wind_farm a__b", "very wind_farm"),
        ("U.S.A. troops left.Then,rain:snow", "u.s.a troops left then rain snow"),
        ("İzmir izmir I\u0307ZMI\u0307R", "izmir izmir izmir"),
        ("Lego™ bri\xadck wa\u200ell one\u200btwo", "lego brick wall one two"),
        ("집 값 水 x я 7", "집 값 水"),
        ("東京のホテル", "東京 ホテル"),
        ("น้ำ", "น้ำ"),
    ],
)
def test_words(text, expected):
    assert words(text) == expected.split()


def test_a_length_that_is_given_counts_characters():
    assert words("집 문제 x", min_length=2) == ["문제"]
    assert words("집 문제 x", min_length=1) == ["집", "문제", "x"]


def test_turkish_has_its_own_capitals_and_suffixes():
    assert words("IRMAK ırmak İZMİR'de İzmir’in", "tr") == ["ırmak", "ırmak", "izmir", "izmir"]
    assert words("IRON") == ["iron"]


@pytest.mark.parametrize(
    "address",
    [
        "https://example.org/a_b/c?id=7&q=rain#top",
        "HTTP://EXAMPLE.ORG/RAIN",
        "https://ru.example.org/wiki/Москва",
        "ftp://files.example",
        "www.example.de",
        "news.example.co.uk",
        "pic.example.ly/3xYz",
        "example.com",
        "first.last+tag@mail.example.de",
        "mailto:bo@example.org",
        "josé@müller.example",
    ],
)
@pytest.mark.parametrize("around", ["rain {} snow", "rain ({}), snow", "rain\n<{}>snow"])
def test_addresses_are_not_words(address, around):
    assert words(around.format(address)) == ["rain", "snow"]


def test_words_beside_an_address_or_like_one_stay():
    assert words("rain...http://example.org [snow](http://example.org)hail") == words(
        "rain snow hail"
    )
    assert words("天气http://example.org/a预报") == ["天气", "预报"]
    assert words("awww.cute and/or fell.Net @bo meet@noon") == words(
        "awww cute and or fell net bo meet noon"
    )


@pytest.mark.parametrize(
    "unit", ["a", "a'", "a.", "a-", "a@", "@a.", ".com", "é.", "🇫", "\u0301\u0316", "中", "a\u200d"]
)
def test_time_is_linear_in_a_long_row_of_anything(unit):
    """In quadratic time, the quickest of these would take minutes."""
    text, start = f"a{unit * 100_000}@", time.process_time()
    Preprocessing.choose("chinese").split(text)
    Lookup(["a b", "a.a"]).split(text)
    assert time.process_time() - start < 10


def test_a_tokenizer_gets_the_text_as_written_and_its_words_are_normalised():
    seen, text = [], "ﬁsh fish Cafe\u0301 café İzmir น้ำ Ｘ，"
    found = words(text, tokenizer=lambda text: seen.append(text) or text.split())
    assert seen == [text]
    assert found == ["fish", "fish", "café", "café", "izmir", "น้ำ", "x,"]


def test_missing_cells_are_not_tokens():
    rows = [["rain", None, "nan"], [np.nan, pd.NA, " "], ["", pd.NaT, "None"]]
    corpus = tp.Corpus.from_tokens(rows)
    assert corpus.vocabulary == tp.lsa(rows[::2], 1).vocabulary == ("None", "nan", "rain")
    assert corpus.lengths().tolist() == [2, 0, 1]
    assert words("x", tokenizer=lambda _: rows[0] + rows[1]) == ["rain", "nan"]
