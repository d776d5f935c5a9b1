# @package _global_
# Figures 5 and 6 of the thesis, with the settings that it states. It gives no α; 1 is the least that changes the optimum.
evaluation: {patients: 20} # and its window of 50 is the default, a tenth of the 500 points

hydra:
  sweeper:
    params:
      algo: qrdqn,qrdqn_var,dqn,ppo,a2c
      alpha: 1
      algo.n_quantiles: 200
      algo.target_update_interval: 200
      seed: range(10)
