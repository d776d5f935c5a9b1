# @package _global_
# Algorithm 10, risk-averse IQN and the frontier learner, side by side. The last is trained once for each seed.
variants:
  - algo=qrdqn_var alpha=0,1,1.5,2,3
  - algo=iqn cvar=0.1,0.25
  - algo=frontier_dqn alpha=0,1,1.5,2,3
  - algo=frontier_dqn cvar=0.1,0.25

hydra:
  sweeper:
    params:
      seed: range(5)
