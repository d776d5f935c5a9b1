defaults: [shared/network, shared/frontier, _self_]

name: frontier_dqn
about:
  agent: "rarediag.agents.frontier.network:FrontierDQN"
  steps: {pathways: 4000000, elsewhere: 500000}
  steps_for_signs: 4

episodes: {pathways: 1024, elsewhere: 16} # in a round, side by side
batch_size: {pathways: 640, elsewhere: 64}
n_epochs: {pathways: 1, elsewhere: 2} # passes over each round
max_grad_norm: 10.0
