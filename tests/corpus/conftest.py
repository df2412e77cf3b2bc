import pytest

import topicplate as tp


@pytest.fixture
def save(tmp_path):
    def write(name, content):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write


@pytest.fixture
def read(save):
    return lambda name, content, **options: tp.read_corpus(save(name, content), **options)
