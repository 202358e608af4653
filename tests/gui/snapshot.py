"""What a session shows, in a form that two runs can be compared by."""

from pymol import cmd


def atoms(selection, fields):
    found = []
    cmd.iterate(selection, f"found.append([{fields}])", space={"found": found})
    return found


def snapshot():
    from poolqa.state import pools

    pool = pools().get()
    objects = list(pool.objects().values())
    return {
        "order": objects,
        "colours": {name: atoms(f"{name} and name CA", "color") for name in objects},
        "table": pool.table()[["model", "mark", "note"]].to_numpy().tolist(),
    }
