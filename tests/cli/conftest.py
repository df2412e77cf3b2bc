import warnings
from types import SimpleNamespace

import pytest

from topicplate.cli.app import main


@pytest.fixture
def run(tmp_path, monkeypatch, capsys, texts, themed_fit):
    """Run a command in a folder that holds docs.csv and themes.tp."""
    monkeypatch.chdir(tmp_path)
    rows = (f"d{i},{text}\n" for i, text in enumerate(texts))
    (tmp_path / "docs.csv").write_text("id,text\n" + "".join(rows))
    themed_fit.save("themes.tp")

    def command(line):
        with warnings.catch_warnings(action="default"), pytest.raises(SystemExit) as stop:
            main(line.split())
        out, err = capsys.readouterr()
        return SimpleNamespace(code=stop.value.code, out=out, err=err)

    return command
