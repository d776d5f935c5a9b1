defaults: [dqn, shared/posterior, _self_]

name: pdqn
about: {agent: "rarediag.agents.value.pdqn:ParticleDQN"}

n_particles: 10
learning_rate: 0.005
# On pathways every state looks like the others, so the network's doubt is gone long before it has tried them.
exploration_initial_eps: {pathways: 1.0, elsewhere: 0.0}
exploration_final_eps: {pathways: 0.05, elsewhere: 0.0}
