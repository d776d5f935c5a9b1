# @package _global_
env: {name: gym, id: CartPole-v1}
steps: 80000
n_envs: 8
evaluation: {points: 20}

hydra:
  sweeper:
    params:
      algo.n_quantiles: 16
      algo.net_arch: "[128,128]"
      algo.learning_rate: 0.001
      algo.batch_size: 128
      algo.n_steps: 10
      algo.buffer_size: 30000
      algo.target_update_interval: 400
      algo.exploration_fraction: 0.2
