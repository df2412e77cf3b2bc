"""Models as users would write them."""

import jax
import jax.numpy as jnp
import numpyro.distributions as dist
from numpyro import deterministic, plate, sample

import topicplate as tp


def edited(
    topics=2,
    alpha=lambda data: 0.5,
    eta=0.5,
    use_theta=lambda t: t,
    use_phi=lambda p: p,
    extra=None,
):
    """LDA in plain NumPyro, with hooks."""

    def model(data):
        prior = jnp.ones(topics) * alpha(data)
        with plate("topics", topics):
            phi = sample("phi", dist.Dirichlet(jnp.full(data.vocabulary_size, eta)))
        with plate("documents", data.num_documents):
            theta = sample("theta", dist.Dirichlet(prior))
            if extra:
                extra(data, theta)
        with plate("tokens", len(data.doc)):
            z = sample("z", dist.Categorical(use_theta(theta)[data.doc]))
            sample("w", dist.Categorical(use_phi(phi)[z]), obs=data.word)

    return model


def hierarchical(topics=2):
    return edited(topics, lambda data: sample("alpha", dist.LogNormal(-0.7, 0.7)))


def with_covariate(topics=2):
    def alpha(data):
        effect = sample("effect", dist.Normal(0, 1).expand([topics]).to_event(1))
        return 0.3 * jnp.exp(data.covariates["x"][:, None] * effect)

    return edited(topics, alpha, eta=0.2)


def with_response(topics=2):
    def response(data, theta):
        sample("y", dist.Normal(2 * theta[:, 0], 0.5), obs=data.covariates["y"])

    return edited(topics, extra=response)


def tempered(topics=2):
    return edited(topics, use_theta=lambda theta: theta**2 / (theta**2).sum(-1, keepdims=True))


def with_background(topics=2, share=0.2):
    return edited(topics, use_phi=lambda phi: (1 - share) * phi + share / phi.shape[1])


def logistic_normal(topics=2):
    def model(data):
        mu = sample("mu", dist.Normal(0, 1).expand([topics]).to_event(1))
        with plate("topics", topics):
            phi = sample("phi", dist.Dirichlet(jnp.full(data.vocabulary_size, 0.3)))
        with plate("documents", data.num_documents):
            logits = sample("logits", dist.Normal(mu, 1.5).to_event(1))
            theta = deterministic("theta", jax.nn.softmax(logits))
        with plate("tokens", data.num_tokens):
            z = sample("z", tp.IndexedCategorical(theta, data.doc))
            sample("w", tp.IndexedCategorical(phi, z), obs=data.word)

    return model
