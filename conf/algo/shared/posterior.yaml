# @package algo
estimator: optimistic # whose posterior the target takes: mean, optimistic or posterior
exploration: optimistic # or posterior, which samples
delta: 0.1 # optimism is the posterior's (1 − δ)-quantile
q_min: null # the prior's bounds; by default the environment's
q_max: null
