"""The paper's ablations (Figures 3 to 5, Table 6), each a change to a recipe. They combine."""

from collections.abc import Callable
from dataclasses import replace

from vita_aug import Recipe, Source
from vita_aug.attacks.gradient import PAPER_GRADIENT_ATTACKS

WEAK = Source.WEAK | Source.OWN_WEAK
OWN = {Source.WEAK: Source.OWN_WEAK, Source.ADVERSARIAL: Source.OWN_ADVERSARIAL}


def no_transfer(recipe: Recipe) -> Recipe:
    """Every image keeps its own differences. The attack is one live step of FGSM."""
    stages = tuple(
        tuple(replace(kind, source=OWN.get(kind.source, kind.source)) for kind in stage)
        for stage in recipe.without(Source.IMAGE).stages
    )
    return replace(recipe, stages=stages, attacks=(PAPER_GRADIENT_ATTACKS["fgsm"],))


def only_translated(recipe: Recipe) -> Recipe:
    return replace(recipe, translation=recipe.translation and replace(recipe.translation, share=1))


ABLATIONS: dict[str, Callable[[Recipe], Recipe]] = {
    "no-transfer": no_transfer,
    "no-translator": lambda recipe: recipe.without(Source.TRANSLATED),
    "no-weak": lambda recipe: recipe.without(WEAK),
    "no-adversarial": lambda recipe: recipe.without(Source.ADVERSARIAL),
    "no-image": lambda recipe: recipe.without(Source.IMAGE),
    "no-differences": lambda recipe: replace(recipe, stages=()),
    "only-weak": lambda recipe: recipe.without(~WEAK),
    "only-adversarial": lambda recipe: recipe.without(~Source.ADVERSARIAL),
    "only-translated": only_translated,
    "unbounded": lambda recipe: replace(
        recipe, stages=tuple(tuple(replace(k, rms=None) for k in stage) for stage in recipe.stages)
    ),
}
