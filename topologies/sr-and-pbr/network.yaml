format_version: 1
# A next hop whose SR policy has no usable segment list is withdrawn.
settings: {sr_fallback: withdraw}
defaults: {asn: 200, capacity: 20G, metric: 10}

routers:
  G:
    asn: 100
    location: [0, 1]
    pbr:
      - {name: mark-20-8, source: 20.0.0.0/8, remark: 5}
  A:
    location: [1.5, 1]
    sr_policies:
      - name: to-E
        endpoint: E
        dscp: 5
        segment_lists:
          - {segments: [B, E]}
      - name: to-F
        endpoint: F
        dscp: 5
        segment_lists:
          - {weight: 8, segments: [C, F]}
          - {weight: 2, segments: [D, F]}
  B: {location: [3, 2]}
  C: {location: [3, 1]}
  D: {location: [3, 0]}
  E: {location: [4.5, 2], announce: [30.0.0.0/8]}
  F: {location: [4.5, 0.5], announce: [30.0.0.0/8]}

links:
  - {from: G, to: A}
  - {from: A, to: B}
  - {from: A, to: C}
  - {from: A, to: D}
  - {from: B, to: E}
  - {from: C, to: F}
  - {from: D, to: F}

full_mesh: [A, E, F]
