defaults: [shared/network, _self_]

name: trpo
about: {agent: "rarediag.agents.on_policy:MaskedTRPO"}

n_steps: 40
batch_size: 512
gae_lambda: 0.8
target_kl: 0.02
cg_max_steps: 8
cg_damping: 0.1
n_critic_updates: 3
normalize_advantage: true
