"""Which models are of one target."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from .entities import ChainKey, Entity, closest_entity, key_of
from .models import Model, SetAside

_DOMINANT = 4  # one form of a target is its usual form with this many times the models
_LARGE = 50


def group_by_target(
    models: Sequence[Model], entity_of: dict[ChainKey, Entity], included: set[Model]
) -> tuple[list[list[Model]], list[SetAside]]:
    """The models of each target, largest pool first, and those that belong to none."""
    forms: dict[tuple[frozenset[Entity], bool], list[Model]] = defaultdict(list)
    for model in models:
        entities = frozenset(entity_of[key_of(chain)] for chain in model.chains)
        forms[entities, len(model.chains) == 1 and model not in included].append(model)
    in_complexes: Counter[Entity] = Counter()
    for (entities, single), members in forms.items():
        if not single:
            in_complexes.update(dict.fromkeys(entities, len(members)))

    aside = []
    counts: dict[frozenset[Entity], list[Model]] = defaultdict(list)
    for (entities, single), members in forms.items():
        if single and len(members) < _DOMINANT * in_complexes[next(iter(entities))]:
            aside += _set_aside(members, "a single chain beside a pool of complexes")
        else:
            counts[entities] += members

    pools: dict[frozenset[Entity], list[Model]] = {}
    pools_with: dict[Entity, list[frozenset[Entity]]] = defaultdict(list)
    for form in sorted(counts, key=lambda form: (-len(counts[form]), -len(form))):
        near = {lead for entity in form for lead in pools_with[entity]}
        hosts = sorted(
            (lead for lead in near if form < lead or _adds_chains(form, lead, counts)),
            key=lambda lead: -len(counts[lead]),
        )
        # A part that several targets of a screen share belongs to none of them in particular.
        if hosts and (
            len(hosts) == 1 or len(counts[hosts[0]]) >= _DOMINANT * len(counts[hosts[1]])
        ):
            pools[hosts[0]] += counts[form]
        else:
            pools[form] = list(counts[form])
            for entity in form:
                pools_with[entity].append(form)

    groups = sorted(pools.values(), key=len, reverse=True)
    if len(groups) > 1 and len(groups[1]) == 1 and len(groups[0]) >= _DOMINANT * (len(groups) - 1):
        groups, foreign = _settle_loners(groups[0], [model for (model,) in groups[1:]], entity_of)
        aside += [
            SetAside(m.source, "a model of another molecule; score it alone") for m in foreign
        ]
    order = {model: index for index, model in enumerate(models)}
    return [sorted(group, key=order.__getitem__) for group in groups], aside


def _adds_chains(
    form: frozenset[Entity], lead: frozenset[Entity], counts: dict[frozenset[Entity], list[Model]]
) -> bool:
    """Whether `form` is the lead with extra chains, rather than one target of a screen."""
    if not lead < form:
        return False
    rivals = sum(len(members) for other, members in counts.items() if lead < other)
    return rivals <= len(counts[lead])


def _settle_loners(
    pool: list[Model], loners: list[Model], entity_of: dict[ChainKey, Entity]
) -> tuple[list[list[Model]], list[Model]]:
    """Lone models beside one pool: its own with a garbled chain, variants of it, or foreign."""
    main = {entity_of[key_of(chain)] for model in pool for chain in model.chains}
    groups, foreign = [list(pool)], []
    for model in loners:
        odd = [chain for chain in model.chains if entity_of[key_of(chain)] not in main]
        is_variant = any(closest_entity(chain, main, identity=0.5) for chain in odd)
        mostly_shared = _DOMINANT * sum(map(len, odd)) < sum(map(len, model.chains))
        if not is_variant and len(odd) == len(model.chains):
            foreign.append(model)
        elif not is_variant and mostly_shared and len(pool) >= _LARGE * len(loners):
            groups[0].append(model)
        else:
            groups.append([model])
    return groups, foreign


def _set_aside(models: list[Model], reason: str) -> list[SetAside]:
    return [SetAside(model.source, f"{reason}; --include brings it back") for model in models]
