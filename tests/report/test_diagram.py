import pytest

import topicplate as tp
from tests import programs

D, T, K = ("documents",), ("tokens",), ("topics",)
TEXTBOOK = [  # edges, each node's plates, and the observed nodes
    (tp.LDA(3), "theta>z z>w phi>w", {"theta": D, "z": D + T, "w": D + T, "phi": K}, "w"),
    (
        tp.PLSA(3),
        "rho>d d>z theta>z z>w phi>w",
        {"rho": (), "d": D, "theta": D, "z": D + T, "w": D + T, "phi": K},
        "d w",
    ),
    (
        tp.PLSA(3, "symmetric"),
        "pi>z z>d z>w psi>d phi>w",
        {"pi": (), "z": T, "d": T, "w": T, "phi": K, "psi": K},
        "d w",
    ),
    (tp.Unigram(), "phi>w", {"w": D + T, "phi": K}, "w"),
    (tp.MixtureOfUnigrams(3), "pi>z z>w phi>w", {"pi": (), "z": D, "w": D + T, "phi": K}, "w"),
    (
        tp.AspectModel(3),
        "pi>z z>x_0 z>x_1 z>x_2 phi_0>x_0 phi_1>x_1 phi_2>x_2",
        {"pi": (), "z": T} | {f"x_{m}": T for m in range(3)} | {f"phi_{m}": K for m in range(3)},
        "x_0 x_1 x_2",
    ),
    (
        programs.with_covariate(),
        "x>theta effect>theta theta>z z>w phi>w",
        {"x": D, "effect": (), "theta": D, "z": D + T, "w": D + T, "phi": K},
        "x w",
    ),
]


@pytest.mark.parametrize(("model", "edges", "plates", "observed"), TEXTBOOK)
def test_the_diagram_is_the_textbook_one(model, edges, plates, observed):
    diagram = tp.render(model, metadata={"x": [0.0, 1.0]})
    assert diagram.edges == {tuple(edge.split(">")) for edge in edges.split()}
    assert {name: node.plates for name, node in diagram.nodes.items()} == plates
    assert {n for n, node in diagram.nodes.items() if node.kind == "observed"} == set(
        observed.split()
    )


@pytest.mark.parametrize(("name", "start"), [("a.svg", b"<?xml"), ("a.png", b"\x89PNG")])
def test_it_is_saved(tmp_path, name, start):
    tp.render(tp.LDA(3), tmp_path / name)
    assert (tmp_path / name).read_bytes().startswith(start)
