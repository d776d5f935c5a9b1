# What `rarediag tune` searches by default: each of these that the algorithm has. docs/tuning.md explains the notation.
# 2x is twice the algorithm's default. A line is passed over where that default is not a positive number, or where
# it would leave the hyperparameter's range, as `tau` would from a default of 1.
learning_rate: 0.1x..10x
final_rate_share: 0.01..1
batch_size: [0.25x, 0.5x, 1x, 2x]
n_steps: [0.25x, 0.5x, 1x, 2x, 4x]
gamma: {pathways: null, elsewhere: [0.9, 0.95, 0.98, 0.99, 0.995]} # a discount would change what a pathway is judged by

# Value-based agents
double_q: [false, true]
gradient_steps: [1x, 2x]
learning_starts: [0.25x, 1x]
target_update_interval: 0.1x..4x
tau: 0.25x..4x
exploration_fraction: 0.1..1
exploration_final_eps: 0.2x..4x

# Policy gradients
n_epochs: [0.5x, 1x, 2x]
gae_lambda: 0.5..1
ent_coef: 0.1x..4x
clip_range: 0.5x..4x
target_kl: 0.2x..4x
normalize_advantage: [false, true]

# Tables and posteriors
rate_exponent: 0.15..1
epsilon_exponent: 0.15..1
trace_decay: 0..1
recency: 0.25x..4x
delta: 0.01..0.45
