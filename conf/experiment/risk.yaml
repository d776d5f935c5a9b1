# @package _global_
# The comparison that the thesis's conclusion asks for: its variance penalty against risk-averse IQN.
variants:
  - algo=qrdqn_var alpha=0
  - algo=qrdqn_var alpha=1
  - algo=qrdqn_var alpha=2
  - algo=iqn
  - algo=iqn algo.risk=cvar algo.eta=0.25
  - algo=iqn algo.risk=cvar algo.eta=0.1
  - algo=iqn algo.risk=wang

hydra:
  sweeper:
    params:
      seed: range(5)
