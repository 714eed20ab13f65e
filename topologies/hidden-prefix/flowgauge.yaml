# A reaches a /29 behind B through its default route. Once B announces the covering /24, an old
# policy on A makes that a discard route. No link is overloaded, but the /29's traffic vanishes.
format_version: 1
network: network.yaml
flows: flows.csv

properties:
  - name: no sudden drop
    measure: change
    min: -25%

plan:
  steps:
    - name: announce 203.0.113.0/24 from B
      apply:
        routers:
          B: {announce: [203.0.113.0/24]}
