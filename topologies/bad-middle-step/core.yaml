routers:
  C1: {location: [3, 2.2]}
  C2: {location: [5, 2.2]}

links:
  - {from: C1, to: B1, metric: 10}
  - {from: C1, to: B2, metric: 10}
  - {from: C2, to: B1, metric: 10}
  - {from: C2, to: B2, metric: 10}
  - {from: E1, to: C1, metric: 10000, tags: uplink}
  - {from: E1, to: C2, metric: 10000, tags: uplink}
  - {from: E2, to: C1, metric: 10000, tags: uplink}
  - {from: E2, to: C2, metric: 10000, tags: uplink}
  - {from: E3, to: C1, metric: 10000, tags: uplink}
  - {from: E3, to: C2, metric: 10000, tags: uplink}
