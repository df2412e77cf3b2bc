"""EM, variational Bayes, CVB0, folding in and the SVD, against their peers."""

import warnings
from functools import partial

import numpy as np
import scipy.sparse as sp
from scipy.sparse.linalg import svds

import topicplate as tp
from experiments.benchmarks import yardstick
from experiments.benchmarks.gibbs import ALPHA, ETA, tomotopy_model
from experiments.benchmarks.measure import (
    Clock,
    by_column,
    in_new_process,
    interleaved,
    older_peer,
    show,
    timed,
    token_lists,
)
from topicplate.corpus.weighting import inverse_document_frequency, weigh

K = 50


def per_iteration(timed_fit, few, many):
    """Milliseconds, from two runs whose set-up cancels."""
    return 1000 * (timed_fit(many)[0] - timed_fit(few)[0]) / (many - few)


def our_iteration(model, corpus, method):
    clock = Clock()
    tp.fit(model, corpus, method(max_iter=40, tol=0), progress=clock)
    return 1000 * clock.per_step(10, 40)


def em(corpora):
    """one iteration on 20NG at K=50, on two cores"""
    from sklearn.decomposition import NMF

    corpus = corpora.newsgroups
    matrix = sp.csr_matrix(corpus.counts, dtype=np.float32)
    enstop = partial(older_peer, "enstop_fit", corpus.counts, K)

    def nmf(n):
        NMF(K, init="random", solver="mu", beta_loss=1, max_iter=n, tol=0).fit(matrix)

    contenders = {
        "topicplate": partial(our_iteration, tp.PLSA(K), corpus, partial(tp.EM, temperature=1)),
        "enstop": partial(per_iteration, enstop, 2, 8),
        "scikit-learn": partial(per_iteration, partial(timed, nmf), 1, 4),
    }
    show("EM", interleaved(contenders), "ms")


def our_fit(counts, method, *priors):
    warnings.simplefilter("ignore", tp.TopicplateWarning)
    seconds, fit = timed(
        tp.fit, tp.LDA(K, *priors), tp.Corpus.from_counts(counts), method, progress=False
    )
    return seconds, fit.topic_word


def peer_fits(train, passes):
    from sklearn.decomposition import LatentDirichletAllocation

    sklearn = LatentDirichletAllocation(K, max_iter=passes, n_jobs=2, random_state=0)
    return timed(sklearn.fit, train), older_peer("gensim_fit", train, K, passes)


def variational(corpora):
    """time and held-out perplexity on 20NG at K=50, compilation included; peers make 10 passes"""
    train, seen, unseen = yardstick.split(corpora.newsgroups.counts)
    (sklearn_seconds, sklearn), (gensim_seconds, gensim_topics) = peer_fits(train, 10)
    peers = {"scikit-learn": sklearn_seconds, "gensim": gensim_seconds}
    scores = [yardstick.perplexity(t, seen, unseen) for t in (sklearn.components_, gensim_topics)]
    for label, method in {
        "default": tp.VariationalBayes(),
        "short": tp.VariationalBayes(num_warmup=30, max_iter=5),
        "minibatch": tp.VariationalBayes(batch_size=1024, max_iter=2),
    }.items():
        seconds, topics = in_new_process(our_fit, train, method)
        show(label, {"topicplate": seconds, **peers}, "s")
        ours = yardstick.perplexity(topics, seen, unseen)
        print(f"{'':26}perplexity {ours:,.0f} against {scores[0]:,.0f} and {scores[1]:,.0f}")


def cvb0(corpora):
    """one pass at K=50, and the perplexity after 30"""
    import topica

    for name, corpus in corpora.both():
        train, seen, unseen = yardstick.split(corpus.counts)
        documents, model = token_lists(train), tp.LDA(K, ALPHA, ETA)

        def peer(n, documents=documents):
            lda = topica.LDA(K, alpha_sum=ALPHA * K, beta=ETA, optimize_interval=0, sampler="cvb0")
            lda.fit(documents, iters=n, progress=False, check_every=1000)
            return by_column(lda.topic_word, lda.vocabulary)

        contenders = {
            "topicplate": partial(our_iteration, model, train, tp.CVB0),
            "topica": partial(per_iteration, partial(timed, peer), 2, 8),
        }
        show(name, interleaved(contenders), "ms")
        topics = tp.fit(model, train, tp.CVB0(30, 0), progress=False).topic_word, peer(30)
        scores = [yardstick.perplexity(t, seen, unseen) for t in topics]
        print(f"{'':26}perplexity {scores[0]:,.0f} against {scores[1]:,.0f}")


def transform(corpora):
    """10,000 whole new 20NG documents at K=50, and the perplexity of completing their halves"""
    counts = corpora.newsgroups.counts
    counts = counts[np.random.default_rng(0).permutation(np.flatnonzero(counts.sum(1) >= 16))]
    trained_words = counts[10_000:].sum(0) > 0
    train, new = counts[10_000:][:, trained_words], counts[:10_000][:, trained_words]
    seen, unseen = yardstick.halve(new, np.random.default_rng(0))
    seen, unseen = seen[seen.sum(1) > 0], unseen[seen.sum(1) > 0]

    fit = tp.fit(tp.LDA(K), train, progress=False)
    (_, sklearn), (_, gensim_topics) = peer_fits(train, 5)
    tomotopy = tomotopy_model(token_lists(train), K)
    tomotopy.train(300, workers=2)
    their_topics = [tomotopy.get_topic_word_dist(k) for k in range(K)]

    def tomotopy_transform(counts):
        documents = [tomotopy.make_doc(words) for words in token_lists(counts)]
        return timed(lambda: np.array(tomotopy.infer(documents, workers=2)[0]))

    libraries = {  # each one's topics, and its inference from counts to (seconds, proportions)
        "topicplate": (fit.topic_word, partial(timed, fit.transform)),
        "scikit-learn": (sklearn.components_, partial(timed, sklearn.transform)),
        "gensim": (gensim_topics, partial(older_peer, "gensim_transform")),
        "tomotopy": (by_column(their_topics, tomotopy.used_vocabs), tomotopy_transform),
    }
    contenders = {name: lambda infer=infer: infer(new)[0] for name, (_, infer) in libraries.items()}
    show("first call", interleaved(contenders, 1), "s")
    show("later calls", interleaved(contenders), "s")
    for name, (topics, infer) in libraries.items():
        score = yardstick.perplexity(topics, seen, unseen, infer(seen)[1])
        print(f"{'':26}{name}: perplexity {score:,.0f}")


def svd(corpora):
    """rank 100 of 20NG's tf-idf; our time includes the weighting"""
    corpus = corpora.newsgroups
    matrix = weigh(corpus.counts, "tfidf", inverse_document_frequency(corpus.counts), True)
    matrix = sp.csr_matrix((matrix.data, matrix.indices, matrix.indptr))  # with 32-bit indices
    contenders = {
        "topicplate": lambda: timed(tp.lsa, corpus, 100)[0],
        "PROPACK": lambda: timed(svds, matrix, 100, solver="propack", rng=0)[0],
        "ARPACK": lambda: timed(svds, matrix, 100, solver="arpack", rng=0)[0],
    }
    show("LSA", interleaved(contenders), "s")
    ratios = tp.lsa(corpus, 100).singular_values / np.sort(svds(matrix, 100, rng=0)[1])[::-1]
    print(f"{'':26}singular values differ from ARPACK's by {abs(ratios - 1).max():.1e} at most")
