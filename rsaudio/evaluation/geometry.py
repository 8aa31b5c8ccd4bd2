"""The shape of a feature space: projections to two dimensions, and intrinsic dimension (thesis 4.3.4 and 4.4.2)."""

from typing import Any

import numpy as np
import scipy.sparse.csgraph
import scipy.spatial
from numpy.typing import ArrayLike, NDArray
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.manifold import TSNE
from sklearn.preprocessing import scale

from rsaudio.errors import EvaluationError, UsageError

Matrix = NDArray[Any]

#: Figures and estimates draw at most this many clips at random.
MOST_CLIPS = 3000
_LEAST_CLIPS = 20
_NEIGHBOURS = (6, 12)
_EIGENVALUE_SHARE = 0.025


def sample(clips: int, seed: int = 0) -> NDArray[np.int64]:
    return np.sort(np.random.default_rng(seed).permutation(clips)[:MOST_CLIPS])


def _standardised(features: ArrayLike, least: int) -> Matrix:
    values = np.asarray(features, np.float64)
    if len(np.unique(values, axis=0)) < least or values.shape[1] < 2:
        raise EvaluationError(f"this needs {least} different clips or more, and two features or more")
    return np.asarray(scale(values))


def principal_components(features: ArrayLike, count: int) -> tuple[Matrix, Matrix, Matrix]:
    """Of the standardised features: the clips' scores, the components, and their shares of the variance."""
    values = _standardised(features, 3)
    pca = PCA(min(count, *values.shape), random_state=0)
    return pca.fit_transform(values), pca.components_, pca.explained_variance_ratio_


def project(features: ArrayLike, method: str, groups: ArrayLike, seed: int = 0) -> tuple[Matrix, list[str]]:
    """(clips, 2) by `pca`, `lda` or `tsne`, and the two axes' names. Only LDA looks at `groups`."""
    if method == "pca":
        scores, _, shares = principal_components(features, 2)
        return scores, [
            f"Principal component {number + 1} ({share:.0%} of the variance)" for number, share in enumerate(shares)
        ]
    if method == "tsne":
        values = _standardised(features, 5)
        return TSNE(perplexity=min(30, (len(values) - 1) / 3), random_state=seed).fit_transform(values), [
            "t-SNE 1 (no unit)",
            "t-SNE 2 (no unit)",
        ]
    if method != "lda":
        raise UsageError(f"unknown projection {method!r}: choose from pca, lda, tsne")
    if not 2 <= (count := len(np.unique(np.asarray(groups)))) < np.size(groups) - 1:
        raise EvaluationError("an LDA projection needs two groups or more, and more clips than groups")
    # Shrinkage would need the square of the column count; a hundred components do the same job.
    reduced = principal_components(features, min(100, max((np.size(groups) - count) // 4, 2)))[0]
    points = np.column_stack(
        [LinearDiscriminantAnalysis().fit_transform(reduced, groups), reduced[:, 0] / reduced[:, 0].std()]
    )
    return points[:, :2], [
        "Discriminant 1 (within-group sd)",
        "Discriminant 2 (within-group sd)" if count > 2 else "Principal component 1 (sd)",
    ]


def _spanning_tree_dimension(distances: Matrix, rng: np.random.Generator) -> float:
    """From how the tree's length grows with the points: n ** (1 - 1/d) (Costa and Hero 2004)."""
    near = distances <= np.sort(distances)[:, [_NEIGHBOURS[1]]]
    geodesics = scipy.sparse.csgraph.shortest_path(distances * near, directed=False)
    geodesics = np.where(np.isfinite(geodesics), geodesics, distances)
    sizes = np.repeat(np.geomspace(len(distances) / 4, len(distances), 5).astype(int), 6)
    draws = (rng.permutation(len(distances))[:size] for size in sizes)
    lengths = [scipy.sparse.csgraph.minimum_spanning_tree(geodesics[np.ix_(rows, rows)]).sum() for rows in draws]
    return float(1 / max(1 - np.polyfit(np.log(sizes), np.log(lengths), 1)[0], 1e-3))


def intrinsic_dimensions(features: ArrayLike, seed: int = 0) -> dict[str, float]:
    """Four estimates, on the standardised features of up to 1,000 clips."""
    rng, values = np.random.default_rng(seed), np.unique(np.asarray(features), axis=0)
    values = _standardised(values[rng.permutation(len(values))[:1000]], _LEAST_CLIPS)
    pairs = scipy.spatial.distance.pdist(values)
    distances = scipy.spatial.distance.squareform(pairs)
    nearest = np.sort(distances)[:, 1 : _NEIGHBOURS[1] + 1]
    # Grassberger and Procaccia (1983): the pairs within a radius grow as its d-th power.
    radii = np.median(nearest[:, [_NEIGHBOURS[0] - 1, -1]], axis=0) * (1, 1 + 1e-9)
    correlation = np.diff(np.log([np.count_nonzero(pairs <= radius) for radius in radii])) / np.diff(np.log(radii))
    # Levina and Bickel (2004), with the inverses averaged.
    inverses = [
        np.log(nearest[:, [k - 1]] / nearest[:, : k - 1]).mean() for k in range(_NEIGHBOURS[0], _NEIGHBOURS[1] + 1)
    ]
    return {
        "Correlation dimension": float(correlation[0]),
        "Eigenvalues over 2.5%": float(
            np.count_nonzero(PCA().fit(values).explained_variance_ratio_ > _EIGENVALUE_SHARE)
        ),
        "Maximum likelihood": float(1 / max(np.mean(inverses), 1e-3)),
        "Geodesic spanning tree": min(_spanning_tree_dimension(distances, rng), values.shape[1]),
    }
