import re
from pathlib import Path

DOCS = Path(__file__).parent.parent / "docs"


def test_the_tutorial_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(r"```python\n(.*?)```", (DOCS / "own-model.md").read_text(), re.DOTALL)
    assert len(blocks[0].splitlines()) < 25
    exec("\n".join(blocks), {})
    assert {path.name for path in tmp_path.iterdir()} == {
        "trending.svg",
        "trending.tp",
        "ranks.png",
    }
