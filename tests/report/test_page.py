import io
from dataclasses import replace

import numpy as np

import topicplate as tp
from topicplate.report.structure import structure

HOSTILE = "</script><img src=x onerror=alert(1)>"


def words_on(page):
    return page.locator(".word > span:first-child").all_text_contents()


def test_clicking_a_topic_and_moving_the_slider(show, texts):
    texts = [f"{text} {'filler ' * 6}" for text in texts]
    fit = tp.fit(tp.LDA(3, 0.1, 0.1), texts)
    page = show(fit, texts)
    page.click('#map [data-topic="2"]')
    for weight in "1", "0.3":
        page.fill("#relevance", weight)
        assert set(words_on(page)[:7]) == set(tp.ranked_words(fit, 7, weight=float(weight))[2])
        assert (words_on(page)[0] == "filler") == (weight == "1")
    page.click('#list [data-topic="1"]')
    assert page.inner_text("#name").startswith("Topic 1")
    assert fit.top_words(2)[1][1] in page.inner_text("#documents")
    assert page.locator(".interval").count() == 15
    assert page.evaluate("document.querySelector('img').naturalWidth") > 0
    assert "Predictive checks" in page.content()
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_users_text_stays_text(show):
    fit = tp.fit(tp.LDA(1), tp.Corpus.from_tokens([[HOSTILE, "script", "script"]], ids=[HOSTILE]))
    page = show(fit, [f"script {HOSTILE}"], title=HOSTILE)
    assert HOSTILE in words_on(page)
    assert HOSTILE in page.inner_text("#documents")
    assert page.inner_text("h1") == HOSTILE
    assert page.locator("img").count() == 1  # the plate diagram


def test_plsa_and_lsa_get_what_applies_to_them(show, texts):
    page = show(tp.fit(tp.PLSA(3), texts))
    assert (page.locator("#map circle").count(), page.locator(".interval").count()) == (3, 0)
    assert "R-hat" not in page.inner_text("main")
    space = tp.lsa(texts, 3)
    page = show(space, texts)
    assert page.locator("#relevance").count() == 0
    assert words_on(page)[0] == space.top_words(1)[0][0]


def test_plots_are_figures_that_draw_any_word():
    fit = tp.fit(tp.LDA(2), [["$\\bad{$", "b"] * 9, ["c", "d"] * 9])
    figures = tp.plot_words(fit), tp.plot_map(fit), tp.plot_traces(fit)
    for figure in figures:
        figure.savefig(io.BytesIO())
    assert "$\\bad{$" in [label.get_text() for label in figures[0].axes[0].get_yticklabels()]
    assert len(figures[2].axes[0].lines) == 2


def test_slices_of_a_few_days_are_all_shown(themed_fit):
    starts = 2024.0, 2024.01, 2024.02
    fit = replace(
        themed_fit,
        encoding={"time": {"kind": "Slices", "fields": {"starts": starts}}},
        parameters={"phi": np.stack([themed_fit.topic_word] * 3)},
    )
    (panel,) = structure(fit)[0]["panels"]
    assert [label for label, _ in panel["rows"]] == ["from 2024", "from 2024.01", "from 2024.02"]
