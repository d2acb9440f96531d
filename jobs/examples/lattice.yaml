# A handwritten number, cut at six places. Each arc is a run of pieces, and a digit that a recogniser sees in it.
# The best path reads 3 4 2, though the first piece alone looks most like a 7.
lattice:
  start: 0
  end: 5
  arcs:
    - {from: 0, to: 1, label: 7, weight: 0.5}
    - {from: 0, to: 1, label: 3, weight: 0.1}
    - {from: 0, to: 2, label: 3, weight: 0.45}
    - {from: 0, to: 2, label: 8, weight: 0.2}
    - {from: 1, to: 2, label: 1, weight: 0.2}
    - {from: 1, to: 3, label: 4, weight: 0.1}
    - {from: 2, to: 3, label: 1, weight: 0.3}
    - {from: 2, to: 4, label: 4, weight: 0.8}
    - {from: 2, to: 4, label: 9, weight: 0.15}
    - {from: 3, to: 4, label: 1, weight: 0.6}
    - {from: 3, to: 5, label: 0, weight: 0.25}
    - {from: 4, to: 5, label: 2, weight: 0.7}
    - {from: 4, to: 5, label: 7, weight: 0.2}
