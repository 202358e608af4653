from functools import cache
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import qa_engine
from builders import complex_of, moved, noisy, write

DATA = Path(__file__).parent.parent.parent / "shared" / "data"

settings.register_profile(
    "seeded",
    derandomize=True,
    max_examples=25,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True, scope="session")
def _own_cache_and_no_language_model(tmp_path_factory):
    """Tests of the built-in predictors ask for them with the fixture `esm`."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("POOLQA_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("POOLQA_ESM", "none")
        # Else a test that scores twice could be comparing a result with its own copy.
        patch.setattr("qa_engine.scores.shelf._WORTH_SAVING", 1e9)
        yield


@pytest.fixture
def esm(monkeypatch):
    from qa_engine.predictions.builtin import find_model

    if isinstance(folder := find_model(), str):
        pytest.skip(folder)
    monkeypatch.delenv("POOLQA_ESM")
    return folder


@pytest.fixture(scope="session")
def data():
    if not DATA.is_dir():
        pytest.skip("the real pools in ../shared/data are not here")
    return DATA


@pytest.fixture(scope="session")
def real_pool(data):
    """A pool under complexes/ or monomers/, by its name."""
    return cache(lambda name: qa_engine.load_pool(next(data.glob(f"*/{name}/models.tar.xz"))))


@pytest.fixture
def dimer():
    return complex_of(A=60, B=40)


@pytest.fixture
def pool_folder(tmp_path, dimer):
    """m0 to m3 agree; in m4 and m5, chain B lies elsewhere."""
    folder = tmp_path / "pool"
    for number in range(6):
        first, second = noisy(dimer, 0.3, seed=number)
        if number > 3:
            (second,) = moved([second], seed=number, about_own_centre=True)
        write(folder / f"m{number}.pdb", moved([first, second], seed=number))
    return folder


@pytest.fixture
def own_cache(tmp_path, monkeypatch):
    """An empty cache that keeps even quick work."""
    monkeypatch.setenv("POOLQA_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr("qa_engine.scores.shelf._WORTH_SAVING", 0)
    monkeypatch.setattr("qa_engine.cache._room", 0)
    return tmp_path / "cache"
