# Bayesian learning over five hypotheses: how many of a bag's sweets are lime. After three limes, the next is lime with
# the probability 0.796. With --task map the bag is taken to be all lime, and so the next is lime for certain.
variables:
  bag:
    states: [none, quarter, half, three_quarters, all]
    table: [0.1, 0.2, 0.4, 0.2, 0.1]
each_step:
  flavour:
    states: [cherry, lime]
    given: bag
    table:
      none: [1, 0]
      quarter: [0.75, 0.25]
      half: [0.5, 0.5]
      three_quarters: [0.25, 0.75]
      all: [0, 1]
observed:
  flavour: [lime, lime, lime]
ahead: 1
