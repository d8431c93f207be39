"""Changes to a recipe: the paper's ablations (Figures 3 to 5, Table 6) and ours. They combine."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from vita_aug import Recipe, Source
from vita_aug.attacks.gradient import PAPER_GRADIENT_ATTACKS
from vita_aug.recipes import FROM_A_PARTNER

WEAK = Source.WEAK | Source.OWN_WEAK


def no_transfer(recipe: Recipe) -> Recipe:
    """Every image keeps its own differences. The attack is one live step of FGSM."""
    stages = tuple(tuple(replace(kind, kept=1) for kind in stage) for stage in recipe.stages)
    # The model is there only for the attack: choosing among draws would be a second change.
    return replace(recipe, stages=stages, attacks=(PAPER_GRADIENT_ATTACKS["fgsm"],), candidates=1)


def only_translated(recipe: Recipe) -> Recipe:
    return replace(
        recipe,
        translation=recipe.translation and replace(recipe.translation, share=1, tiny_share=None),
    )


ABLATIONS: dict[str, Callable[[Recipe], Recipe]] = {
    "no-transfer": no_transfer,
    "no-translator": lambda recipe: recipe.without(Source.TRANSLATED),
    "no-weak": lambda recipe: recipe.without(WEAK),
    "no-adversarial": lambda recipe: recipe.without(Source.ADVERSARIAL),
    **{f"no-{each.name}".lower(): partial(Recipe.without, source=each) for each in FROM_A_PARTNER},
    "no-differences": lambda recipe: replace(recipe, stages=()),
    "no-samples": lambda recipe: replace(
        recipe, stages=(), translation=None, samples=0, clean_view=True, candidates=1
    ),
    "only-weak": lambda recipe: recipe.without(~WEAK),
    "only-adversarial": lambda recipe: recipe.without(~Source.ADVERSARIAL),
    "only-translated": only_translated,
    "one-draw": lambda recipe: replace(recipe, candidates=1),
    "two-draws": lambda recipe: replace(recipe, candidates=2),
    "stored": lambda recipe: replace(recipe, attack_budget=0),
    "attacked": lambda recipe: replace(recipe, attack_budget=0.25),
    "unbounded": lambda recipe: replace(
        recipe, stages=tuple(tuple(replace(k, rms=None) for k in stage) for stage in recipe.stages)
    ),
}
