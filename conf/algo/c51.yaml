defaults: [shared/network, shared/replay, shared/risk, _self_]

name: c51
about: {agent: "rarediag.agents.value.c51:C51", uses_alpha: true}

n_atoms: 51
q_min: null # the lowest and the highest atom; by default the environment's bounds
q_max: null
learning_rate: 0.005
