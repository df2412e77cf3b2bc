"""Classifying and clustering 20 Newsgroups, split by date, on 100 topics and on the words."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from sklearn.cluster import KMeans
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.metrics import normalized_mutual_info_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC

import topicplate as tp

K = 100


def run(corpora):
    posts = corpora.posts
    train = posts[posts.metadata["split"] == "train"].filter(min_df=5)
    test = posts[posts.metadata["split"] == "test"].with_vocabulary(train.vocabulary)
    labels, truth = (part.metadata["label"] for part in (train, test))

    def by_topics(model):
        fit = tp.fit(model, train, progress=False)
        return [np.sqrt(fit.transform(part)) for part in (train, test)]  # Hellinger's geometry

    weighting, space = TfidfTransformer().fit(train.counts), tp.lsa(train, K)
    features = {
        "tf-idf": [narrow(weighting.transform(part.counts)) for part in (train, test)],
        "LSA": [normalize(space.transform(part)) for part in (train, test)],
        "PLSA": by_topics(tp.PLSA(K)),
        "LDA": by_topics(tp.LDA(K)),
    }
    rows = {
        name: {
            "10 neighbours, accuracy": KNeighborsClassifier(10, weights="distance")
            .fit(known, labels)
            .score(new, truth),
            "linear SVM, accuracy": LinearSVC(random_state=0).fit(known, labels).score(new, truth),
            "k-means, NMI": normalized_mutual_info_score(
                truth, KMeans(20, n_init=5, random_state=0).fit_predict(new)
            ),
        }
        for name, (known, new) in features.items()
    }
    table, figure = pd.DataFrame(rows), Figure((6.5, 3.5))
    table.plot.bar(ax=figure.add_subplot(), rot=0)
    return table.T.round(3), figure


def narrow(matrix):
    """scikit-learn's solvers take only 32-bit indices."""
    matrix.indices, matrix.indptr = matrix.indices.astype(np.int32), matrix.indptr.astype(np.int32)
    return matrix
