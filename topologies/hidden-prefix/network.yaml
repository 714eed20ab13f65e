format_version: 1
defaults: {capacity: 100G}

routers:
  A:
    asn: 64496
    static:
      - {prefix: 0.0.0.0/0, via: B}
    bgp:
      neighbors:
        - {name: B, import: from-B}
  B:
    asn: 64497
    announce: [198.51.100.0/24]
    static:
      - {prefix: 203.0.113.8/29, via: customer}

peers:
  customer: {asn: 64498}

links:
  - {from: A, to: B}
  - {from: B, to: customer, capacity: 40G, ebgp: false}

route_maps:
  from-B:
    # Left over from an attack on this block, long ago.
    - {match: {prefix: 203.0.113.0/24}, set: {discard: true}}
    - {permit: true}
