# A dynamic Bayesian network with both sorts of variable: a room, its heater, and a thermometer that may be biased.
variables:
  bias: {mean: 0, sd: 0.5}
each_step:
  occupied:
    states: [yes, no]
    first: [0.5, 0.5]
    given: occupied(t-1)
    table: {yes: [0.8, 0.2], no: [0.1, 0.9]}
  heater:
    states: [on, off]
    given: occupied
    table: {yes: [0.9, 0.1], no: [0.2, 0.8]}
  temperature:
    first: {mean: 16, sd: 1}
    mean: 0.8 * temperature(t-1) + 3 + 2 * heater.on
    sd: 0.4
  reading: {mean: temperature + bias, sd: 0.5}
  movement:
    states: [seen, none]
    given: occupied
    table: {yes: [0.7, 0.3], no: [0.05, 0.95]}
observed:
  reading: [16.2, 17.6, 19.3, 18.4]
  movement: [none, seen, ~, none]
