# @package _global_
# Figures 8 and 9 of the thesis, with the settings that it states.
evaluation: {patients: 20} # and its window of 50 is the default, a tenth of the 500 points

hydra:
  sweeper:
    params:
      algo: qrdqn_var
      alpha: 0,0.5,1,1.5,2,3
      algo.n_quantiles: 200
      algo.target_update_interval: 200
      seed: range(10)
