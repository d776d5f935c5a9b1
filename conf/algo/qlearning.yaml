defaults: [shared/table, _self_]

name: qlearning
about: {agent: "rarediag.agents.tabular.classical:QLearning"}

epsilon: 1.0 # the chance of a random action is this, divided by the visits of the state to the next power
epsilon_exponent: {pathways: 0.2, elsewhere: 0.5}
optimistic: false # true starts every value at q_max and acts greedily
q_max: null # by default the environment's
planning_steps: 0 # Dyna: remembered steps to learn from again after each real one
