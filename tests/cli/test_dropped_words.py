from pathlib import Path

import pytest


@pytest.mark.parametrize(
    "command", ["fit -k 2 --model lsa", "store --out s", "convert --out c.ldac", "select -k 2"]
)
def test_commands_that_choose_words_say_what_they_dropped(run, texts, command):
    Path("new.txt").write_text(
        "\n".join([f"the edu {text}" for text in texts] + ["yak " + texts[0]])
    )
    result = run(f"{command} new.txt --stop-words english,edu --min-df 2")
    assert result.code == 0
    assert "dropped stop words" in result.err
    assert "'the', 'edu'" in result.err
    assert "dropped 1 word in fewer than 2 documents (1 token), such as 'yak'" in result.err
