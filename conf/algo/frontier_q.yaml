defaults: [shared/frontier, _self_]

name: frontier_q
about:
  agent: "rarediag.agents.frontier.table:FrontierQ"
  is_tabular: true
  steps: {pathways: 30000000, elsewhere: 500000}
  steps_for_signs: 2

episodes: {pathways: 4096, elsewhere: 16} # in a round, side by side
trace_decay: {pathways: 0.9, elsewhere: 0.75}
resolution: 0.2 # costs so far share a row within this many standard deviations of the total
recency: {pathways: 4.0, elsewhere: 20.0} # the learning rate after n visits is recency / (recency + n)
