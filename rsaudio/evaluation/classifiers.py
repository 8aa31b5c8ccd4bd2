"""The classifiers by name, each with the grid that it is tuned over."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from rsaudio.evaluation.lda import LDA
from rsaudio.evaluation.svm import SVM


class Classifier(NamedTuple):
    estimator: Any
    #: The coarse values of each parameter. The fine search tries those halfway to the best one's neighbours.
    grid: Mapping[str, Sequence[float]]
    description: str
    scaling: str = "minmax"


_COSTS = (2**-5, 2**-3, 2**-1, 2, 8)
_KERNEL_COSTS = (2**-1, 2, 8, 32)
_NUS = (0.05, 0.15, 0.3, 0.5)
_GAMMAS = (2**-5, 2**-3, 2**-1, 2)
_POLYNOMIAL_GAMMAS = (2**-3, 2**-1, 2)

CLASSIFIERS = {
    "svm": Classifier(SVM(), {"C": _COSTS}, "a linear SVM"),
    "svm-rbf": Classifier(SVM("rbf"), {"gamma": _GAMMAS, "C": _KERNEL_COSTS}, "an SVM with an RBF kernel"),
    "svm-poly": Classifier(
        SVM("poly"), {"gamma": _POLYNOMIAL_GAMMAS, "C": (2**-3, *_KERNEL_COSTS)}, "an SVM with a polynomial kernel"
    ),
    "nu-svm": Classifier(SVM(nu=0.15), {"nu": _NUS}, "a linear nu-SVM"),
    "nu-svm-rbf": Classifier(SVM("rbf", nu=0.15), {"gamma": _GAMMAS, "nu": _NUS}, "a nu-SVM with an RBF kernel"),
    "nu-svm-poly": Classifier(
        SVM("poly", nu=0.15), {"gamma": _POLYNOMIAL_GAMMAS, "nu": _NUS}, "a nu-SVM with a polynomial kernel"
    ),
    "lda": Classifier(LDA(0.3), {}, "shrinkage LDA", "standard"),
}
