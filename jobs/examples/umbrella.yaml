# A hidden Markov model. After two umbrellas, rain has the probability 0.883 on each day.
# With --mode filter, the first day knows nothing of the second, and gets 0.818.
each_step:
  rain:
    states: [yes, no]
    first: [0.5, 0.5]
    given: rain(t-1)
    table: {yes: [0.7, 0.3], no: [0.3, 0.7]}
  umbrella:
    states: [yes, no]
    given: rain
    table: {yes: [0.9, 0.1], no: [0.2, 0.8]}
observed:
  umbrella: [yes, yes]
