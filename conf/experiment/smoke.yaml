# @package _global_
# Every algorithm for a moment: a check that the installation works, not that anything is learned.
steps: 2560
evaluation: {points: 16}

hydra:
  sweeper:
    params:
      algo: glob(*)
      alpha: 0.5
