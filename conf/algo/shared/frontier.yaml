# @package algo
about: {uses_alpha: true, learns_frontier: true}

n_targets: {pathways: 14, elsewhere: 6} # the λ of the losses (C − λ)², which serve every α
n_thresholds: {pathways: 9, elsewhere: 3} # the t of the losses (C − t)⁺, which serve every CVaR
mean_share: {pathways: 0.1, elsewhere: 0.3} # of the steps, at the start, for the policy with the best mean alone
trial_share: 0.25 # of the steps, at the end, to try each policy
gamma: {pathways: 1.0, elsewhere: 0.99}
trace_decay: 0.75 # the λ of Q(λ)
exploration_initial_eps: {pathways: 0.5, elsewhere: 0.2} # once the targets join in; the first stage starts at 1
exploration_final_eps: {pathways: 0.07, elsewhere: 0.02}
