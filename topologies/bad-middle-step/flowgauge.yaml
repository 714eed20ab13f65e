# A core layer goes in between the edge and the border routers. The first and the last state are
# fine, but in between an edge router's traffic takes its neighbours' 10G links.
format_version: 1
network: network.yaml
flows: flows.csv

plan:
  reorder: true
  steps:
    - name: add the core
      apply_file: core.yaml
    - name: retire E1's border links
      shutdown: E1-B*
    - name: retire E2's border links
      shutdown: E2-B*
    - name: retire E3's border links
      shutdown: E3-B*
    - name: lower the uplinks' metric
      metric: {tags: uplink, value: 100}
