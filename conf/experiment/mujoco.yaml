# @package _global_
# The thesis's last proposal: its penalty on a robot. Needs the `mujoco` extra.
env: {name: gym, id: Hopper-v5}
steps: 40000
evaluation: {points: 10, patients: 10}

hydra:
  sweeper:
    params:
      algo: tqc_var
      algo.gradient_steps: 2
      alpha: 0,1,3
      seed: range(3)
