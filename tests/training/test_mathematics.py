from dataclasses import astuple
from itertools import combinations

import numpy as np
import pytest
from sklearn.svm import LinearSVC

from roomscribe.language.narrator import Narrator
from roomscribe.motion.body import fit_whole
from roomscribe.motion.generation import generate
from roomscribe.motion.hmm import HmmBank
from roomscribe.motion.network import Network
from roomscribe.motion.sampling import sample
from roomscribe.motion.space import Space, outline, own_symbols
from roomscribe_export.training.language.narrator import Utterance, train_language
from roomscribe_export.training.motion import mkl
from roomscribe_export.training.motion.backprop import gradients, initial_network
from roomscribe_export.training.motion.calibration import calibrate, least_score
from roomscribe_export.training.motion.parts import PARTS, body_parts, kl_distances, vocabulary
from roomscribe_export.training.motion.primitives import fit_hmm
from tests.puppet import story


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.fixture
def network(random):
    return Network(
        *(a + random.normal(0, 0.1, a.shape) for a in astuple(initial_network(3, 4, 4, 2, random)))
    )


def test_backpropagation_equals_numerical_gradients(network, random):
    features, errors, trace = random.normal(size=(11, 2, 3)), random.normal(size=(11, 2, 2)), []
    network.run(features, [], trace)

    found = gradients(network, features, trace, errors)

    for name, weights in vars(network).items():
        for index in np.ndindex(weights.shape):
            weights[index] += 1e-6
            higher = (network.run(features, []) * errors).sum()
            weights[index] -= 1e-6
            slope = (higher - (network.run(features, []) * errors).sum()) / 1e-6
            assert getattr(found, name)[index] == pytest.approx(slope, abs=1e-4)


def test_the_network_is_causal_and_streams(network, random):
    features, past = random.normal(size=(50, 3)), []

    in_blocks = np.concatenate([network.run(block, past) for block in np.split(features, [1, 4, 30, 31])])

    assert in_blocks == pytest.approx(network.run(features, []))


def test_with_one_kernel_mkl_equals_liblinear(random):
    labels = np.arange(90) % 3
    features = (0.2 * (random.normal(size=(90, 6)) + np.eye(6)[labels])).astype(np.float32)
    features -= features.mean(axis=0)

    machine = mkl.train_mkl(features, labels, 3, [6])

    peer = LinearSVC(C=0.5 / mkl.PENALTY, intercept_scaling=100, tol=1e-8).fit(features, labels)
    assert machine.margins(features) == pytest.approx(peer.decision_function(features), abs=0.01)


def test_mkl_gives_each_class_the_kernel_that_tells_it_apart(random):
    labels = np.arange(300) % 4  # 3 is a negative for every class
    features = random.normal(0, 0.1, (300, 12)) + 0.3 * np.eye(4)[labels, :3].repeat(4, axis=1)

    machine = mkl.train_mkl((features - features.mean(axis=0)).astype(np.float32), labels, 3, [4, 4, 4])

    assert machine.kernel_weights.argmax(axis=0).tolist() == [0, 1, 2]
    assert (machine.kernel_weights**mkl.NORM).mean(axis=0) == pytest.approx(1, abs=1e-4)


def test_a_primitive_finds_the_states_that_made_its_sequences(random):
    means, durations = np.array([[0.0, 4], [4, 4], [4, 0]]), [10, 40, 10]  # far from an even split
    sequences = [random.normal(means.repeat(durations, axis=0), 0.3) for _ in range(40)]

    hmm = fit_hmm(sequences, states=3, iterations=10)

    assert hmm.means[0] == pytest.approx(means, abs=0.06)
    assert hmm.stay[0] == pytest.approx([1 - 1 / 10, 1 - 1 / 40, 1], abs=0.01)


def test_a_parts_features_are_its_joints_from_the_hips_and_the_lines_between_them():
    samples = np.stack([sample(fit_whole(story((motion, 2))[0])) for motion in ("wave", "walk", "kick")])
    positions = samples[0].reshape(len(samples[0]), 3, -1, 3)[:, 0]  # (T, points, 3) from the hips
    kernels = body_parts(samples, ())

    for part in PARTS:
        from_hips, between = samples[0] @ kernels.projections[[one == part for one in kernels.parts]]
        lines = [positions[:, b] - positions[:, a] for a, b in combinations(part, 2)]
        assert from_hips[:, :12] == pytest.approx(np.hstack([positions[:, joint] for joint in part]))
        assert between[:, :18] == pytest.approx(np.hstack(lines), abs=1e-5)


def test_the_kl_distance_of_two_gaussians_is_half_the_square_of_their_gap(random):
    means = np.array([0, 1, 3], np.float32).reshape(3, 1, 1)
    sequences = random.normal(means, 1, (3, 4000, 1)).astype(np.float32)

    distances = kl_distances(HmmBank(means, np.ones_like(means), np.ones((3, 1), np.float32)), sequences)

    assert distances == pytest.approx(np.array([[0, 1, 9], [1, 0, 4], [9, 4, 0]]) / 2, abs=0.1)


def test_averaging_takes_the_noise_out_of_a_generated_motion(random):
    still = fit_whole(story(("still", 2))[0])
    symbol = own_symbols(outline(still)[None])
    space = Space(symbol, np.array([60]), 0.0, np.zeros((1, 1)), np.zeros(1))

    wobble = generate(space, {0: 1}, random).pose.std(axis=0).mean()

    assert 0 < wobble < 0.2 * np.sqrt(symbol.variances[0, 0, 0])  # a single draw has the whole spread


def test_between_wordings_written_equally_often_both_language_models_have_a_say():
    def best(*others):
        tied = [Utterance("drink", None, f"someone {verb}") for verb in ("drinks", "sips")]
        return Narrator(train_language([*tied, *others])).sentences("drink")[0]

    for verb, rival in ("drinks", "sips"), ("sips", "drinks"):
        assert best(Utterance(None, None, f"someone {verb}")) == f"someone {verb}"  # by word order
        assert best(*[Utterance("walk", None, rival)] * 9) == f"someone {verb}"  # the rival goes with walking


def test_clustering_finds_the_two_ways_that_a_part_moves(random):
    ramp = np.linspace(-1, 1, 30)[:, None]
    sequences = (np.stack([ramp, -ramp] * 10) + random.normal(0, 0.1, (20, 30, 2))).astype(np.float32)

    likelier = vocabulary(sequences).log_likelihoods(sequences).argmax(axis=1)

    assert likelier.tolist() in ([0, 1] * 10, [1, 0] * 10)


def test_calibration_recovers_the_temperature_that_made_the_labels(random):
    scores = random.normal(size=(6000, 4))
    labels = (np.hstack([scores, np.zeros((6000, 1))]) / 0.4 + random.gumbel(size=(6000, 5))).argmax(axis=1)

    assert calibrate(scores, labels, 6000, least=0).temperature == pytest.approx(0.4, rel=0.05)


def test_the_least_score_costs_few_right_answers_and_fewer_if_unknown_motions_allow():
    scores = np.concatenate([np.linspace(0, 1, 101), np.linspace(-1, 0, 101)])[:, None]
    labels = np.arange(202) // 101

    assert least_score(scores, labels, unknown=labels < 0) == pytest.approx(0.08)
    assert least_score(scores, labels, unknown=labels == 1) == pytest.approx(-0.15)
