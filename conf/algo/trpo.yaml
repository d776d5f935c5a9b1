defaults: [shared/network, _self_]

name: trpo
about: {agent: "rarediag.agents.policy.trpo:MaskedTRPO"}

n_steps: 40
batch_size: 512
gae_lambda: 0.8
target_kl: 0.03
cg_max_steps: 5
cg_damping: 0.1
n_critic_updates: 2
normalize_advantage: true
