# @package algo
about:
  is_tabular: true
  steps: {pathways: 4000000, elsewhere: 100000}
gamma: {pathways: 1.0, elsewhere: 0.99}
rate_exponent: {pathways: 0.7, elsewhere: 0.2} # the learning rate after n visits is 1 / n to this power
