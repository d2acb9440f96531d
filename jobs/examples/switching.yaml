# A switching Kalman model: a price that is calm or wild, seen through noise.
each_step:
  regime:
    states: [calm, wild]
    first: [0.9, 0.1]
    given: regime(t-1)
    table: {calm: [0.9, 0.1], wild: [0.3, 0.7]}
  price:
    first: {mean: 10, sd: 2}
    given: regime
    cases:
      calm: {mean: 0.9 * price(t-1) + 1, sd: 0.1}
      wild: {mean: price(t-1), sd: 2}
  quote: {mean: price, sd: 0.3}
observed:
  quote: [10.1, 9.9, 10.2, 13.5, 11.0, ~, 10.8, 10.7]
