import json

import pytest


@pytest.mark.slow
def test_the_demo_finds_readable_topics(run):
    result = run("demo --json")
    topics = [set(topic["words"]) for topic in json.loads(result.out)]
    assert "American Presidency Project" in result.err
    assert any({"navy", "naval"} <= words or {"navy", "army"} <= words for words in topics)
