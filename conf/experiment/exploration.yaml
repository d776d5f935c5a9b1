# @package _global_
# The tabular learners on the exploration benchmarks, by the protocol of the Wasserstein Q-learning paper.
evaluation: {points: 100}
variants:
  - algo=qlearning
  - algo=qlearning algo.optimistic=true
  - algo=sarsa
  - algo=wql_gaussian
  - algo=wql_gaussian algo.estimator=posterior algo.exploration=posterior
  - algo=wql_particle
  - algo=wql_particle algo.estimator=posterior algo.exploration=posterior

hydra:
  sweeper:
    params:
      env: riverswim,sixarms,chain,loop
      seed: range(10)
