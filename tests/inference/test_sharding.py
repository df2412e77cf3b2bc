"""JAX fixes its devices when it starts, so these fits run in processes of their own."""

import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil
import pytest

import topicplate as tp
from tests import oracles
from tests.inference.sharded import FITS, documents


def start(*arguments, **environment):
    command = [sys.executable, "-m", "tests.inference.sharded", *map(str, arguments)]
    root = Path(__file__).parents[2]
    return subprocess.Popen(
        command, cwd=root, env=os.environ | environment, stderr=subprocess.PIPE, text=True
    )


def pair(out, names, devices=1, environments=({}, {})):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    return [start(out, names, devices, n, port, **environments[n]) for n in range(2)]


def finish(*processes):
    for process in processes:
        errors = process.communicate(timeout=600)[1]
        assert process.returncode == 0, errors


def assert_same(name, parts):
    corpus, phi = documents()
    if name == "gibbs":  # which draws other random numbers on other devices
        assert oracles.matched_distances(parts[0].topic_word, phi).max() < 0.1
        np.testing.assert_array_equal(parts[0].topic_word, parts[-1].topic_word)
        own = np.vstack([part.doc_topic for part in parts])
        assert (
            abs(
                own
                - parts[0]
                .transform(corpus[corpus.lengths() > 0])
                .take(np.arange(203) - (np.arange(203) >= 7), 0)
            ).mean()
            < 0.03
        )
        return
    with pytest.warns(tp.TopicplateWarning, match="no words"):
        alone = tp.fit(FITS[name][0], corpus, FITS[name][1])
    np.testing.assert_allclose(
        np.vstack([part.doc_topic for part in parts]), alone.doc_topic, atol=2e-4
    )
    for part in parts:
        np.testing.assert_allclose(part.topic_word, alone.topic_word, atol=2e-5)
        for key, trace in alone.traces.items():
            np.testing.assert_allclose(part.traces[key], trace, rtol=1e-5)


@pytest.mark.slow
def test_four_devices_agree_with_one(tmp_path):
    finish(start(tmp_path, ",".join(FITS), 4))
    for name in FITS:
        assert_same(name, [tp.load(tmp_path / f"{name}.tp")])


@pytest.mark.slow
@pytest.mark.parametrize("devices", [1, pytest.param(2, marks=pytest.mark.long)])
def test_two_processes_agree_with_one_and_listen_only_on_loopback(tmp_path, devices):
    processes, addresses = pair(tmp_path, "em,vb,gibbs,tempered", devices), set()
    while not (tmp_path / "vb0.tp").exists() and processes[0].poll() is None:
        sockets = psutil.Process(processes[0].pid).net_connections()
        addresses |= {s.laddr for s in sockets if s.status == psutil.CONN_LISTEN}
        time.sleep(0.1)
    finish(*processes)
    assert len(addresses) >= 2  # the coordinator's, and the transport's
    assert {address.ip.removeprefix("::ffff:") for address in addresses} == {"127.0.0.1"}
    for name in "em", "vb", "gibbs":
        assert_same(name, [tp.load(tmp_path / f"{name}{n}.tp") for n in range(2)])
    tempered = [tp.load(tmp_path / f"tempered{n}.tp").topic_word for n in range(2)]
    np.testing.assert_allclose(*tempered, atol=1e-6)


@pytest.mark.slow
def test_a_chain_across_devices_is_exact(tmp_path):
    finish(start(tmp_path, "validate", 2))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "victim", "step"),
    [pytest.param("em", 1, 20, marks=pytest.mark.long), ("gibbs", 0, 160)],
)
def test_a_killed_process_ends_the_other_and_the_job_resumes(tmp_path, name, victim, step):
    def run(out, dying):
        out.mkdir(exist_ok=True)
        steps = [step if n == dying else -1 for n in range(2)]
        return pair(out, name, 1, [{"CHECKPOINT": str(out / "c"), "DIE_AT": str(s)} for s in steps])

    processes = run(tmp_path / "broken", victim)
    assert processes[victim].wait(300) == -9
    errors = processes[1 - victim].communicate(timeout=60)[1]
    assert processes[1 - victim].returncode != 0
    assert "lost another process" in errors
    finish(*run(tmp_path / "broken", None))
    finish(*run(tmp_path / "whole", None))
    for n in range(2):
        resumed, unbroken = (
            tp.load(tmp_path / f"{out}/{name}{n}.tp") for out in ("broken", "whole")
        )
        np.testing.assert_array_equal(resumed.doc_topic, unbroken.doc_topic)
        np.testing.assert_array_equal(resumed.topic_word, unbroken.topic_word)


@pytest.mark.slow
def test_an_error_in_one_process_does_not_leave_the_other_waiting(tmp_path):
    waiting, failing = pair(tmp_path, "em", 1, [{}, {"FAIL": "1"}])
    assert "absent.csv" in failing.communicate(timeout=60)[1]
    waiting.communicate(timeout=60)
    assert waiting.returncode != 0


def test_too_many_devices_are_refused():
    tp.fit(tp.Unigram(), [["a"]])  # JAX has now started
    with pytest.raises(tp.InputError, match="devices=200"):
        tp.fit(tp.LDA(2), [["a"]], devices=200)
