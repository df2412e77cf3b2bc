import pytest

import topicplate as tp
from tests.corpus.test_words import words
from topicplate.corpus.stop_lists import LANGUAGES, function_words

# ruff: noqa: E501
# Some of each language's commonest function words, and then its words for work, law, state, world,
# life, man, country, government and time. Model-labelled.
SAMPLES = {
    "ar": "في من على أن إلى عن مع هذا التي لا | عمل قانون دولة عالم حياة رجل بلد حكومة وقت",
    "bg": "на да се от за не че са това | работа закон държава свят живот човек страна правителство време",
    "ca": "de la que el en per amb els una | treball llei estat món vida home país govern temps",
    "cs": "se na je to že do ale jako | práce zákon stát svět život člověk strana vláda čas",
    "da": "og at det er en til på ikke | arbejde lov stat verden liv mand land regering tid",
    "de": "der die und in ist das nicht dass | arbeit recht staat welt leben mann land regierung zeit",
    "el": "και το να της του την είναι από | δουλειά νόμος κράτος κόσμος ζωή άνθρωπος χώρα κυβέρνηση χρόνος",
    "en": "the of and to in is that it | work law state world life man country government time",
    "es": "de la que el en los del por | trabajo ley estado mundo vida hombre país gobierno tiempo",
    "fa": "در به از که را این با است | کار قانون حق جهان زندگی مردم کشور دولت زمان",
    "fi": "ja on ei että se oli mutta | työ laki valtio maailma elämä mies maa hallitus aika",
    "fr": "de la le et les des est dans plus | travail droit état monde vie homme pays gouvernement temps",
    "gu": "અને છે આ કે તે પણ માટે | કામ કાયદો રાજ્ય દુનિયા જીવન માણસ દેશ સરકાર સમય",
    "he": "את של לא על זה הוא עם | עבודה חוק מדינה עולם חיים אדם ארץ ממשלה זמן",
    "hi": "के है में की और से का को | काम कानून राज्य दुनिया जीवन आदमी देश सरकार समय घर",
    "hu": "az és hogy nem is egy meg | munka törvény állam világ élet ember ország kormány idő",
    "id": "yang dan di ini itu dengan untuk | kerja hukum negara dunia hidup orang negeri pemerintah waktu",
    "it": "di che il la in per un non | lavoro legge stato mondo vita uomo paese governo tempo",
    "ja": "の に は を です これ する | 仕事 法律 国家 世界 人生 人 国 政府 時間",
    "ko": "그 이 것 수 그리고 있다 하는 | 일 법 국가 세계 삶 사람 나라 정부 시간",
    "ms": "yang dan di ini itu untuk kerana | kerja undang negeri dunia hidup orang negara kerajaan masa",
    "nb": "og er det på som en til ikke | arbeid lov stat verden liv mann land regjering tid",
    "nl": "de het een van en in is dat | werk wet staat wereld leven man land regering tijd",
    "pl": "się nie na to że do jest | praca prawo państwo świat życie człowiek kraj rząd czas",
    "pt": "de que do da em não para são | trabalho lei estado mundo vida homem país governo tempo",
    "ro": "de și şi în la să cu din | muncă drept stat lume viață om țară guvern timp",
    "ru": "не на что это как по ещё еще | работа закон государство мир жизнь человек страна правительство время",
    "sk": "sa na je to že ako aj | práca zákon štát svet život človek krajina vláda čas",
    "sv": "och att det är som en på inte | arbete lag stat värld liv människa land regering tid",
    "tr": "ve bir bu da için ile çok mı | iş hukuk devlet dünya hayat adam ülke hükümet zaman",
    "uk": "на не що та до це як | робота закон держава світ життя людина країна уряд час",
    "vi": "là và có của được một các không | việc luật nước giới sống người quốc phủ thời",
    "zh": "的 是 在 了 和 我们 这个 没有 | 工作 法律 国家 世界 生活 人 和平 政府 时间 目的",
}


@pytest.mark.parametrize(("code", "language"), LANGUAGES.items())
@pytest.mark.parametrize("tokenizer", [None, str.split])
def test_each_list_drops_function_words_and_keeps_content_words(code, language, tokenizer):
    common, content = SAMPLES[code].split("|")
    for name in code, language.title():
        text = f"{common} {common.upper()} {content}"
        assert words(text, name, tokenizer=tokenizer) == content.split()
    assert words(" ".join(function_words(language)), code, tokenizer=tokenizer) == []


@pytest.mark.parametrize(
    ("stop_words", "text", "left"),
    [
        ("en", "It's the nation's, and they'll say we won't, e.g. here", "nation"),
        ("fr", "Qu'il n'y ait jusqu'à l'État, c’est", "état"),
        ("el", "ΕΙΝΑΙ ΤΗΣ ειναι πόλης", "πόλης"),
        ("ar", "فِي الـــى مِنَ البيت", "البيت"),
        ("fa", "براي اين کتاب", "کتاب"),
        ("zh", "我们的政府是为了和平的目的", "政府 和平 目的"),
        ("ja", "これは東京についてのニュースです", "東京 ニュース"),
        (["bazı", "İÇİN", "daß"], "BAZI için dass okul", "okul"),
        (["ＦＩＳＨ", "cafe\u0301", "don’t"], "fish café don't swim", "swim"),
        (["大学生"], "北京大学生活动", "北京 活动"),
        (
            ["et al.", "New York", "e-mail"],
            "Li et al. e-mail new mail to New\nYork",
            "li new mail to",
        ),
    ],
)
def test_stop_words_are_cut_and_spelt_as_the_text_is(stop_words, text, left):
    assert words(text, stop_words) == left.split()


@pytest.mark.parametrize(
    "tokenizer",
    [
        str.split,
        lambda text: text.replace("-", " ").replace("'", " ").split(),
        lambda text: text.replace("-", " - ").replace("'", " '").split(),
    ],
)
def test_stop_words_are_found_however_a_tokenizer_cuts_them(tokenizer):
    text = "It's SARS-2 in New York and new sars"
    assert words(text, ["english", "sars-2", "new york"], tokenizer=tokenizer) == ["new", "sars"]


def test_a_list_may_name_languages_but_a_code_in_it_is_a_word():
    text = "the edu les no della english"
    for choice in ["english", "edu", "French"], {"edu", "english", "french"}, "english,french,edu":
        assert words(text, choice) == ["della", "english"]
    assert words(text, ["it", "no", "en"]) == ["the", "edu", "les", "della", "english"]
    assert words("the english", ["'english'"]) == ["the"]
    with pytest.raises(tp.InputError, match=r"no stop list for 'klingon'.*hebrew"):
        words(text, "klingon")


def test_ngrams_skip_a_stop_word_of_several_words():
    assert words("red New York bus", ["new york"], ngrams=2) == ["red", "red_bus", "bus"]
