format_version: 1
defaults: {capacity: 100G, metric: 10000}

routers:
  E1: {location: [0, 0]}
  E2: {location: [4, -0.9]}
  E3: {location: [8, 0]}
  B1: {location: [1.2, 4]}
  B2: {location: [6.8, 4]}

links:
  - {from: E1, to: E2, metric: 5, capacity: 10G}
  - {from: E2, to: E3, metric: 5, capacity: 10G}
  - {from: E1, to: E3, metric: 5, capacity: 10G}
  - {from: E1, to: B1}
  - {from: E1, to: B2}
  - {from: E2, to: B1}
  - {from: E2, to: B2}
  - {from: E3, to: B1}
  - {from: E3, to: B2}
