defaults: [shared/network, shared/replay, _self_]

name: dqn
about: {agent: "rarediag.agents.dqn:MaskedDQN"}

huber: false # squared error, which estimates means; true is the loss of SB3
