# The first figure of the Jingubang paper (Li et al., NSDI 2024): remarking, BGP multipath and
# weighted SR policies. A sends up to 10, 8 and 2 Gbit/s to B, C and D.
format_version: 1
network: network.yaml
flows: flows.csv
