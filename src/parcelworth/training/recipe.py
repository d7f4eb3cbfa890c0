"""A recipe: which parts to fit, in which order, and how to combine them."""

from dataclasses import dataclass, field

from parcelworth.features.rows import Step
from parcelworth.features.scale import Scale
from parcelworth.training.blend import Blender, stack


@dataclass(frozen=True)
class Recipe:
    name: str
    scale: Scale
    steps: list[Step]  # fitted afresh in every fold
    members: list[str]  # the learners whose estimates are blended
    blender: Blender = stack
    shared: list[Step] = field(default_factory=list)  # learn nothing, so they run once
    hints: list[str] = field(default_factory=list)  # features that foretell the size of an error
    folds: int = 5
    notes: list[str] = field(default_factory=list)
