"""Kills, full disks, rival runs, damaged input and input past the limits."""

import io
import os
import random
import resource
import signal
import subprocess
import sys
import tarfile
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from builders import complex_of, pdb_text, write, write_variants
from checks import contents
from qa_engine import PoolqaError, assess, load_pool, load_pools, read_results, write_results
from qa_engine.cli import main
from qa_engine.reading import limits

# Saves far more often than a real run does, so that kills fall in the cache's writes too.
EAGER = """
import sys
from qa_engine import cli, shell
from qa_engine.scores import from_sequence, shelf
shelf._SAVE_EVERY, shelf._WORTH_SAVING = 0.02, 0
print(flush=True)
sys.exit(cli.main(sys.argv[1:]))
"""


def test_a_run_killed_at_ten_moments_resumes_to_the_same_result(tmp_path, monkeypatch):
    pool = write_variants(tmp_path / "pool", complex_of(A=40, B=40, C=30), range(60))

    def run(name, killed_after=None):
        command = [sys.executable, "-c", EAGER, "score", pool, "--out", tmp_path / name / "out"]
        environment = os.environ | {"POOLQA_CACHE": str(tmp_path / name / "cache")}
        with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE) as child:
            child.stdout.readline()
            start = time.monotonic()
            with suppress(subprocess.TimeoutExpired):
                child.wait(killed_after)
            child.kill()
        return child.returncode, time.monotonic() - start

    assess(load_pool(pool))  # so that no run spends its time on compiling
    _, took = run("whole")
    expected, chance, outcomes = contents(tmp_path / "whole/out"), random.Random(0), []
    for moment in range(10):
        status, _ = run(name := f"killed{moment}", took * (moment + chance.random()) / 10)
        outcomes.append(status == -signal.SIGKILL and (tmp_path / name / "cache").exists())
        with suppress(PoolqaError):
            read_results(out := tmp_path / name / "out")
            assert expected.items() <= contents(out).items()
        monkeypatch.setenv("POOLQA_CACHE", str(tmp_path / name / "cache"))
        assert main(["score", str(pool), "--out", str(out)]) == 0 and contents(out) == expected
    assert any(outcomes)


@pytest.fixture
def old_and_new(tmp_path, dimer):
    """Two screens whose targets have the same names."""
    mutant = [dimer[0].mutated(3), dimer[1]]
    screens = []
    for run, numbers in (("old", range(3)), ("new", range(3, 7))):
        for name, chains in (("wild", dimer), ("mutant", mutant)):
            write_variants(tmp_path / run / name, chains, numbers)
        screens.append([assess(pool) for pool in load_pools(tmp_path / run)])
    return screens


def sizes_in(folder):
    """How many models each table of each target has, if the folder reads as whole."""
    with suppress(PoolqaError):
        return {
            size
            for result in read_results(folder)
            for size in (len(result.models), len(result.tm), result.residues["model"].nunique())
        }
    return set()


def test_results_never_read_as_a_mix_wherever_writing_stops(tmp_path, old_and_new, monkeypatch):
    (old, new), out, replace, seen = old_and_new, tmp_path / "out", Path.replace, []
    write_results(old, out)

    def look_first(source, target):
        seen.append([sizes_in(folder) for folder in (out, out / "wild", out / "mutant")])
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", look_first)
    write_results(new, out)
    assert seen[0] == [{3}] * 3 and [set()] * 3 in seen and sizes_in(out) == {4}
    assert all(len(set().union(*step)) <= 1 for step in seen)


@contextmanager
def room_for(size):
    """As on a full disk, no file can grow past this."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_a_full_disk_leaves_the_earlier_results(tmp_path, old_and_new):
    old, new = old_and_new
    write_results(old, out := tmp_path / "out")
    before = contents(out)
    with pytest.raises(PoolqaError, match="cannot write"), room_for(10_000):
        write_results(new, out)
    assert contents(out) == before


def test_an_archive_that_cannot_be_unpacked_whole_is_not_scored_in_part(pool_folder, tmp_path):
    with tarfile.open(tmp_path / "pool.tar", "w") as archive:
        archive.add(pool_folder, "pool")
    with pytest.raises(PoolqaError, match=r"pool\.tar: cannot be unpacked"), room_for(100_000):
        load_pool(tmp_path / "pool.tar")


def test_runs_that_write_at_once_leave_one_whole_result(tmp_path, old_and_new):
    with ThreadPoolExecutor(4) as threads:
        for attempt in range(3):
            out = tmp_path / f"out{attempt}"
            list(threads.map(write_results, old_and_new * 2, [out] * 4))
            assert sizes_in(out) in ({3}, {4}) and not list(out.glob(".*"))


def test_ctrl_c_is_quiet(pool_folder, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(Path, "replace", lambda *_: signal.default_int_handler(signal.SIGINT, None))
    assert main(["score", str(pool_folder), "--out", str(tmp_path / "out")]) == 130
    assert contents(tmp_path / "out") == {} and capsys.readouterr().err == ""


def test_a_manifest_cannot_claim_files_outside_its_folder(pool_folder, tmp_path):
    mine = write(tmp_path / "mine/notes.txt", "precious")
    claimed = f'["../mine/notes.txt", "{mine}", "link/notes.txt"]'
    write(tmp_path / "out/poolqa.json", f'{{"format_version": 1, "files": {claimed}}}')
    (tmp_path / "out/link").symlink_to(mine.parent)
    write_results(assess(load_pool(pool_folder), only="pss"), tmp_path / "out")
    assert mine.read_text() == "precious"


def test_results_say_what_they_were_made_from(pool_folder, tmp_path):
    contacts = write(tmp_path / "map.rr", "55 3 0 8 0.9\n")
    main(f"score {pool_folder} --only icps --contacts {contacts}:A,B --out {tmp_path}/out".split())
    (result,) = read_results(tmp_path / "out")
    assert result.options["only"] == ["icps"] and len(result.checksums) == 7
    assert result.checksums[str(contacts)] == f"crc32:{zipfile.crc32(contacts.read_bytes()):08x}"


def test_member_names_never_reach_the_disk(tmp_path, dimer, monkeypatch):
    text, names = pdb_text(dimer).encode(), ["../../up.pdb", f"{tmp_path}/absolute.pdb"]
    (work := tmp_path / "a/b").mkdir(parents=True)
    with tarfile.open(work / "t.tar", "w") as tar, zipfile.ZipFile(work / "z.zip", "w") as zipped:
        for name in names:
            info = tarfile.TarInfo(name)
            info.size = len(text)
            tar.addfile(info, io.BytesIO(text))
            zipped.writestr(name, text)
    monkeypatch.chdir(work)
    for archive in ("t.tar", "z.zip"):
        assert main(["score", archive, "--out", "out"]) == 0
        assert len(read_results("out")[0].names) == 2
    assert {n for n in contents(tmp_path) if "out/" not in n} == {"a/b/t.tar", "a/b/z.zip"}


@pytest.mark.parametrize(
    ("limit", "value", "cause"),
    [
        ("MODELS", 5, "models of one target: 6 is over the limit of 5"),
        ("CHAINS", 1, r"m0\.pdb: chains of one model: 2"),
        ("RESIDUES", 99, r"m0\.pdb: residues of one model: 100"),
        ("CHAIN_RESIDUES", 59, r"m0\.pdb: residues of one chain: 60"),
        ("FILES", 4, r"pool\.zip: files: 5"),
        ("FILE_BYTES", 1000, r"m0\.pdb: larger than the limit"),
        ("UNPACKED_BYTES", 50_000, r"pool\.zip: bytes when unpacked"),
        ("NESTING", 0, r"pool\.zip: .*archives within archives"),
    ],
)
def test_input_past_a_limit_is_refused(pool_folder, tmp_path, monkeypatch, limit, value, cause):
    with zipfile.ZipFile(tmp_path / "pool.zip", "w") as archive:
        for file in pool_folder.iterdir():
            archive.write(file, file.name)
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(PoolqaError, match=cause):
        load_pool(tmp_path / "pool.zip")


def test_damaged_input_gives_a_result_or_a_clear_error(tmp_path):
    checked = {"NUMBA_BOUNDSCHECK": "1", "NUMBA_OPT": "0", "NUMBA_CACHE_DIR": str(tmp_path)}
    done = subprocess.run(
        [sys.executable, Path(__file__).with_name("mutating.py"), "6"],
        env=os.environ | checked,
        capture_output=True,
        text=True,
        timeout=400,
    )
    assert done.returncode == 0 and ", 0 faults" in done.stdout, done.stdout + done.stderr
