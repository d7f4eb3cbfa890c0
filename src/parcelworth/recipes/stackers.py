"""Other ways to combine members than the default stack."""

import numpy as np

from parcelworth.dataset.target_transform import TargetTransform
from parcelworth.training.blend import Blend, HeldOut

L1_RATIOS = (0.1, 0.5, 0.9, 1.0)
PENALTIES = np.geomspace(1e-4, 100, 100)


def fixed(weights: dict[str, float], held: HeldOut, scale: TargetTransform, metric: str) -> Blend:
    """These weights, made to sum to one over the members that could be fitted."""
    total = sum(weights[name] for name in held.estimates)
    return Blend({name: weights[name] / total for name in held.estimates})


def elastic_net(held: HeldOut, scale: TargetTransform, metric: str) -> Blend:
    """A regression on the members' estimates, whose penalty is chosen by cross-validation."""
    from sklearn.linear_model import ElasticNetCV
    from sklearn.model_selection import KFold

    members, y = np.column_stack(list(held.estimates.values())), scale.forward(held.price)
    # In units of the members' error, so that the penalties mean the same in any currency.
    unit = np.sqrt(np.mean((members.mean(axis=1) - y) ** 2)) + 1e-12
    folds = KFold(3, shuffle=True, random_state=0)
    model = ElasticNetCV(l1_ratio=L1_RATIOS, alphas=PENALTIES, cv=folds, max_iter=200_000)
    model.fit(members / unit, y / unit)
    weights = dict(zip(held.estimates, model.coef_.tolist(), strict=True))
    return Blend(weights, float(model.intercept_ * unit))
