# network.yaml differs from before.yaml in one local preference, which moves traffic to the other
# exit. On the way there, a wrong metric that never mattered sends it over a thin link.
format_version: 1
network: network.yaml
base: before.yaml
flows: flows.csv
