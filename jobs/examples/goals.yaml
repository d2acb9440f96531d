# Which place is an agent heading for? At each step it covers a tenth of the way to its goal, give or take.
variables:
  goal: {states: [bridge, depot, tower]}
each_step:
  place:
    components: [x, y]
    first: {mean: [0, 0], sd: 5}
    given: goal
    cases:
      bridge: {mean: [0.9 * place.x(t-1) + 10, 0.9 * place.y(t-1)], sd: 3}       # at 100, 0
      depot: {mean: [0.9 * place.x(t-1) + 8, 0.9 * place.y(t-1) + 6], sd: 3}     # at 80, 60
      tower: {mean: [0.9 * place.x(t-1), 0.9 * place.y(t-1) + 10], sd: 3}        # at 0, 100
  fix:
    components: [x, y]
    mean: [place.x, place.y]
    sd: 8
observed:
  fix: [[2, -4], [11, 9], ~, [19, 8], [33, 17]]
