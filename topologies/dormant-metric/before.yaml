format_version: 1
defaults: {asn: 64496, capacity: 100G, metric: 10, next_hop_self: true}

routers:
  edge: {location: [0, 1]}
  core: {location: [2, 1]}
  north: {location: [4, 2]}
  south:
    location: [4, 0]
    bgp:
      neighbors:
        - {name: transit-b, import: from-transit-b}

peers:
  transit-a: {asn: 64500, location: [6, 2], announce: [198.51.100.0/24, 203.0.113.0/24]}
  transit-b: {asn: 64501, location: [6, 0], announce: [198.51.100.0/24]}

links:
  - {from: edge, to: core}
  - {from: core, to: north}
  - {from: core, to: south, metric: 1000}
  - {from: north, to: south, capacity: 10G}
  - {from: north, to: transit-a}
  - {from: south, to: transit-b}

full_mesh: [edge, core, north, south]

route_maps:
  from-transit-b:
    - set: {local_pref: 100}
