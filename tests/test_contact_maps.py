import numpy as np
import pytest

from builders import complex_of, write
from qa_engine import PoolqaError, load_pool
from qa_engine.predictions.user_maps import read_user_maps

A, B = DIMER = complex_of(A=60, B=40)
CELLS = {(55, 3): 0.9, (10, 38): 0.25, (1, 1): 0.5}
MAP = np.zeros((60, 40), np.float32)
for (i, j), p in CELLS.items():
    MAP[i - 1, j - 1] = p


def rows(form):
    return "".join(form.format(i=i, j=j, p=p, k=j + 60) + "\n" for (i, j), p in CELLS.items())


def dense(matrix, separator=" "):
    return "\n".join(separator.join(f"{value:.4f}" for value in row) for row in matrix)


RR = rows("{i} {j} 0 8.0 {p}")
HEADER = "PFRMAT RR\nTARGET H1\nAUTHOR 1234-5678\nMETHOD 2 networks\nMODEL 1\n"
SAME_MAP = {
    "x.htxt": dense(MAP),
    "transposed.htxt": dense(MAP.T),
    "commas.csv": dense(MAP, ","),
    "whole.txt": dense(np.pad(MAP, ((0, 40), (60, 0)))),
    "x_con.rr": RR,
    "swapped.rr": rows("{j} {i} 0 8.0 {p}"),
    "casp.rr": HEADER + rows("A{i} B{j} 0 8 {p}") + "A1 A9 0 8 1.0\nEND\n",
    "casp_swapped.rr": HEADER + rows("B{j} A{i} 0 8 {p}"),
    "rmode1.rr": HEADER + "RMODE 1\n" + rows("{i} {j} {p}"),
    "joined.rr": f"{HEADER}{A.sequence}\n{B.sequence}\n" + rows("{i} {k} 0 8 {p}"),
    "windows.rr": "\ufeff" + RR.replace("\n", "\r\n\r\n"),
    "tabs.rr": "Contacts of run 2\ni\tj\td1\td2\tp\n" + RR.replace(" ", "\t"),
    "spreadsheet.csv": "i;j;d1;d2;p\n" + RR.replace(" ", ";").replace(".", ",") + ";;;;\n",
    "quoted.csv": rows('"{i}","{j}","0","8","{p}"'),
}


@pytest.fixture
def pool(tmp_path):
    write(tmp_path / "pool/a.pdb", DIMER)
    return load_pool(tmp_path / "pool")


@pytest.mark.parametrize("name", SAME_MAP)
def test_each_text_form_gives_the_same_map(pool, tmp_path, name):
    found = read_user_maps(pool, [write(tmp_path / name, SAME_MAP[name])])
    np.testing.assert_allclose(found.blocks[0, 1], MAP)


def test_numpy_files(pool, tmp_path):
    np.save(tmp_path / "a.npy", MAP.T[None])
    np.savez(tmp_path / "b.npz", pae=MAP + 5, contact_probs=MAP)
    for name in ("a.npy", "b.npz"):
        np.testing.assert_allclose(read_user_maps(pool, [tmp_path / name]).blocks[0, 1], MAP)
    np.save(tmp_path / "pickled.npy", np.array([{}], object))
    with pytest.raises(PoolqaError, match="plain numbers"):
        read_user_maps(pool, [tmp_path / "pickled.npy"])


def test_an_unclear_orientation_is_refused_with_the_remedy(pool, tmp_path):
    path = write(tmp_path / "m.rr", "3 7 0 8 0.5\n")
    with pytest.raises(PoolqaError, match=r"m\.rr:A,B"):
        read_user_maps(pool, [path])
    assert read_user_maps(pool, [f"{path}:A,B"]).blocks[0, 1][2, 6] == 0.5
    assert read_user_maps(pool, [f"{path}:B,A"]).blocks[0, 1][6, 2] == 0.5


def test_letters_that_the_models_disagree_on_are_refused(tmp_path):
    write(tmp_path / "pool/a.pdb", DIMER)
    write(tmp_path / "pool/b.pdb", [B.renamed("A"), A.renamed("B")])
    pool, path = load_pool(tmp_path / "pool"), write(tmp_path / "m.rr", "A3 B7 0 8 0.5\n")
    with pytest.raises(PoolqaError, match="disagree on which chain"):
        read_user_maps(pool, [path])
    assert read_user_maps(pool, [f"{path}:B,A"]).blocks[0, 1][6, 2] == 0.5


def test_a_homodimer_map_holds_both_ways(tmp_path):
    pool = load_pool(write(tmp_path / "a.pdb", complex_of(A=40, B=40)))
    block = read_user_maps(pool, [write(tmp_path / "m.rr", "3 7 0 8 0.5\n")]).blocks[0, 0]
    assert block[2, 6] == block[6, 2] == 0.5


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (dense(MAP[:50]), "50 x 40 matrix fits no pair"),
        (dense(MAP * 20), "no probabilities"),
        (rows("{i} {j} 12.5"), "no probabilities"),
        ("0 5 0 8 0.5\n", "line 1 has residue 0"),
        (RR + "4 5 0 8\n", "line 4 has 4 values"),
        (RR + "4 5 0 8 high\n", "line 4"),
        ("99 5 0 8 0.5\n", "fits no pair"),
        (f"{A.sequence}\n3 9 0 8 0.5\n", "no contacts between chains"),
        ("", "no contacts in it"),
    ],
    ids=lambda value: value[:16],
)
def test_a_wrong_map_is_refused_with_its_name_and_cause(pool, tmp_path, content, cause):
    with pytest.raises(PoolqaError, match=rf"m\.txt: .*{cause}"):
        read_user_maps(pool, [write(tmp_path / "m.txt", content)])
