# A healthy backbone on one day's traffic. It passes, but `--fail links` finds a weak spot.
format_version: 1
network: network.yaml
flows: flows.csv

properties:
  - name: headroom
    max: 80%
    under_failure: {max: 100%}
