defaults: [shared/table, _self_]

name: sarsa
about: {agent: "rarediag.agents.tabular.classical:Sarsa"}

epsilon: 1.0 # the chance of a random action is this, divided by the visits of the state to the next power
epsilon_exponent: {pathways: 0.2, elsewhere: 0.5}
trace_decay: 0.5 # λ
