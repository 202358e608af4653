"""A real Dask scheduler with two worker processes, on loopback."""

import os
import pickle
import signal
import socket

import pytest

from builders import complex_of, noisy, write, write_variants
from checks import assert_identical, contents
from qa_engine import PoolqaError, assess, assess_all, cluster, load_pool, load_pools
from qa_engine.cli import main

distributed = pytest.importorskip("distributed")
psutil = pytest.importorskip("psutil")


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "silence_logs": 50}
    options |= dict.fromkeys(("dashboard_address", "worker_dashboard_address"), "127.0.0.1:0")
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as local,
        distributed.Client(local, set_as_default=False) as own,
    ):
        yield own


@pytest.fixture(autouse=True)
def _no_cache(monkeypatch):
    monkeypatch.setenv("POOLQA_CACHE_GB", "0")


def tasks_done(client):
    return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())


@pytest.fixture
def folder(tmp_path):
    return write_variants(tmp_path / "pool", complex_of(A=30, B=30, C=20), range(40))


def test_the_numbers_are_those_of_threads(client, folder):
    pool, before = load_pool(folder), tasks_done(client)
    assert_identical(assess(pool, scheduler=client), assess(pool))
    assert tasks_done(client) > before + 10


def test_nothing_listens_beyond_loopback(client):
    ours = psutil.Process()
    sockets = [s for p in (ours, *ours.children(recursive=True)) for s in p.net_connections()]
    assert {s.laddr.ip for s in sockets if s.status == "LISTEN"} == {"127.0.0.1"}


def test_a_killed_worker_changes_nothing(client, folder):
    killed = []

    def kill(stage, done, total):
        if stage == "Comparing interfaces" and done == 2 and not killed:
            holder = next(address for address, keys in client.has_what().items() if keys)
            killed.append(client.run(os.getpid)[holder])
            os.kill(killed[0], signal.SIGKILL)

    pool = load_pool(folder)
    assert_identical(assess(pool, scheduler=client, progress=kill), assess(pool))
    client.wait_for_workers(2)
    assert killed and killed[0] not in client.run(os.getpid).values()


def test_a_screen_needs_no_files_on_the_workers(client, tmp_path):
    for seed in range(4):
        write_variants(tmp_path / f"screen/t{seed}", complex_of(seed, A=30, B=20), range(4))
    pools, before = load_pools(tmp_path / "screen"), tasks_done(client)
    for found, pool in zip(assess_all(pools, scheduler=client), pools, strict=True):
        assert_identical(found, assess(pool))
    assert tasks_done(client) > before
    entry, file = pools[0].models[0].entry, pools[0].models[0].source
    packed, content = pickle.dumps(entry), entry.read()
    os.remove(file)
    assert pickle.loads(packed).read() == content


def test_relative_paths_and_errors_cross_over(client, tmp_path, monkeypatch):
    chains = complex_of(A=30, B=20)
    for name, own in (("wild", chains), ("mutant", [chains[0].mutated(3), chains[1]])):
        write_variants(tmp_path / "screen" / name, own, range(3))
    write(tmp_path / "known.pdb", noisy(chains, 0.1, seed=1))
    monkeypatch.chdir(tmp_path)
    pools = load_pools("screen")
    for result in assess_all(pools, scheduler=client, reference="known.pdb"):
        assert result.models["true_tm"].max() > 0.5
    with pytest.raises(PoolqaError, match=r"absent\.rr"):
        assess_all(pools, scheduler=client, contacts="absent.rr")


def test_the_shell_and_pymol_take_an_address(client, folder, tmp_path):
    address = client.scheduler.address
    main(["score", str(folder), "--out", str(tmp_path / "threads")])
    assert (
        main(["score", str(folder), "--out", str(tmp_path / "dask"), "--scheduler", address]) == 0
    )
    assert contents(tmp_path / "dask") == contents(tmp_path / "threads")

    cmd, poolqa = pytest.importorskip("pymol").cmd, pytest.importorskip("poolqa")
    cmd.reinitialize()
    poolqa.qa_load(str(folder))
    before = tasks_done(client)
    assert_identical(poolqa.qa_score(scheduler=address), assess(load_pool(folder)))
    assert tasks_done(client) > before
    cmd.save(str(tmp_path / "session.pse"))
    assert address.encode() not in (tmp_path / "session.pse").read_bytes()


def test_a_worker_of_another_version_is_refused(client, folder, monkeypatch):
    monkeypatch.setattr(cluster, "method_version", lambda: b"another")
    with pytest.raises(PoolqaError, match="another version"):
        assess(load_pool(folder), scheduler=client)


@pytest.mark.parametrize("form", ["tcp://127.0.0.1:{}", "nonsense://127.0.0.1:{}"])
def test_no_scheduler_is_one_clear_line(folder, monkeypatch, capsys, form):
    monkeypatch.setattr(cluster, "_CONNECTING_SECONDS", 0.3)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))  # held, so that nothing else can listen there
        assert main(["score", str(folder), "--scheduler", form.format(ours.getsockname()[1])]) == 1
    assert "no Dask scheduler at" in capsys.readouterr().err
